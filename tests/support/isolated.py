"""Runs a file of tests in a network that has only loopback, where no SDK or server can reach anything but our own.

Such files are named `cases_*.py`, so that pytest does not find them by itself.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from bench import network
from support.checkout import ROOT, env_prefix

_NETWORK, _OWN_NETWORK = Path("/proc/self/ns/net"), "ISOLATED_NETWORK"


def run_isolated(cases: Path, request: pytest.FixtureRequest, *envs: str, long: bool = False) -> None:
    """Runs the quick cases, or the long ones. What they need is installed first, while there is a network."""
    for name in envs:
        env_prefix(name)
    variables = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")} | {
        "XPLAINER_BUILD": str(request.getfixturevalue("build_dir")),
        "XPLAINER_WHEEL": str(request.getfixturevalue("wheel")),
        "PYTHONPATH": str(ROOT / "tests"),
    }
    folder = request.getfixturevalue("tmp_path")
    options = [
        "-q",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        f"--basetemp={folder}/cases",
        *(["--long", "-m", "long"] if long else []),
    ]
    as_root = ["unshare", "--map-root-user"] if os.getuid() else []  # for the cases' own namespaces and links
    command = [*as_root, sys.executable, "-m", "support.isolated", cases, *options]
    assert subprocess.run(command, env=variables, cwd=ROOT).returncode == 0


def require_isolation() -> None:
    if os.environ.get(_OWN_NETWORK) != str(_NETWORK.readlink()):
        pytest.exit("these cases must be run through run_isolated", returncode=2)


if __name__ == "__main__":
    network.isolate()
    os.environ[_OWN_NETWORK] = str(_NETWORK.readlink())
    sys.exit(pytest.main(sys.argv[1:]))
