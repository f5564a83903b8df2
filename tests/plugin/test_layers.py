"""Includes point one way."""

import re

from support.checkout import ROOT

MAY_USE = {
    "base": set(),
    "proto": {"base"},
    "collectors": {"base", "proto"},
    "model": {"base"},
    "formats": {"base", "proto", "model"},
    "analysis": {"base", "model"},
    "query": {"base", "model", "analysis"},
    "logdir": {"base", "model", "formats", "analysis"},
    "server": {"base", "proto", "collectors", "model", "analysis", "query", "logdir"},
    "cli": {"base", "collectors", "model", "formats", "analysis", "query", "logdir", "server"},
}


def test_includes_point_one_way():
    for layer, allowed in MAY_USE.items():
        sources = [*ROOT.glob(f"{layer}/**/*.[ch]"), *ROOT.glob(f"plugin/{layer}/**/*.[ch]")]
        assert sources
        for source in sources:
            used = set(re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE)) & MAY_USE.keys()
            assert used <= allowed | {layer}, source
