"""Includes point one way."""

import re

from support.checkout import ROOT

# Each may use these, and all that they may.
USES = {
    "base": [],
    "proto": ["base"],
    "collectors": ["proto"],
    "secrets": ["base"],
    "model": ["secrets"],
    "codec": ["model", "proto"],
    "bridge": ["codec"],
    "import": ["bridge"],
    "enrich": ["import"],
    "export": ["import"],
    "timeline": ["model"],
    "microbenchmark": ["model"],
    "analysis": ["model", "proto"],
    "query": ["analysis"],
    "render": ["query", "timeline"],
    "store": ["enrich", "analysis", "timeline"],
    "workspace": ["store", "export"],
    "server": ["render", "workspace", "microbenchmark", "collectors"],
    "cli": ["server"],
}


def within_reach(layer):
    return {layer}.union(*map(within_reach, USES[layer]))


def test_every_folder_of_c_is_a_layer():
    folders = {folder.name for folder in (ROOT / "plugin").iterdir() if folder.is_dir()}
    assert folders - {"web", "vscode"} == USES.keys() - {"base", "proto", "collectors"}


def test_includes_point_one_way():
    for layer in USES:
        sources = [*ROOT.glob(f"{layer}/**/*.[ch]"), *ROOT.glob(f"plugin/{layer}/**/*.[ch]")]
        assert sources
        for source in sources:
            used = set(re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE)) & USES.keys()
            assert used <= within_reach(layer), source
