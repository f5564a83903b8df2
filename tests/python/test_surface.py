"""Whatever the package offers must be kept for ever, so it offers only what is meant."""

import json
import subprocess

PROBE = """
import json, pkgutil, sys
from importlib import metadata
import xplainer
names = [*vars(xplainer), *(module.name for module in pkgutil.iter_modules(xplainer.__path__))]
print(json.dumps({
    "public": [name for name in names if not name.startswith("_")],
    "versions": [xplainer.__version__, metadata.version("xplainer")],
    "requires": metadata.requires("xplainer"),
}))
"""


def test_the_package_offers_only_its_api_and_needs_nothing(installed):
    python = installed()
    found = json.loads(subprocess.run([python, "-c", PROBE], capture_output=True, check=True).stdout)
    program = subprocess.run([python.with_name("xplainer"), "--version"], capture_output=True, text=True, check=True)
    assert sorted(found["public"]) == ["Profiler", "mark", "request", "save_flight", "serving", "span", "step"]
    assert [need for need in found["requires"] if "extra ==" not in need] == []
    assert found["versions"] == [program.stdout.split()[-1]] * 2
