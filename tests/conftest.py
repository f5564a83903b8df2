"""Fixtures for every folder of tests. They build or install what they need, so a missing tool is never a skip.

XPLAINER_BUILD names a CMake build folder to test instead of `./dev build`'s, XPLAINER_PROGRAM only the program, and
XPLAINER_WHEEL a wheel to install instead of `./dev wheel`'s.
"""

import functools
import json
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import hypothesis
import pytest

from fuzz import seeds
from support.checkout import dev, env_python
from support.program import Xplainer
from support.shared import SHARED

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--long", action="store_true", help="also run the tests marked long")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


@pytest.fixture(autouse=True)
def _keep_files_for_the_fuzzers(request: pytest.FixtureRequest) -> Iterator[None]:
    is_planted = not {"shared", "installed", "live"} & set(request.fixturenames)
    is_writer = request.node.nodeid.startswith(tuple(seeds.WRITERS)) and "tmp_path" in request.fixturenames
    folder = request.getfixturevalue("tmp_path") if is_planted and is_writer else None
    yield
    if folder:
        seeds.keep(folder)


def _chosen(variable: str, default: Callable[[], str | Path]) -> Path:
    return Path(os.environ.get(variable) or default()).resolve(strict=True)


@pytest.fixture(scope="session")
def build_dir() -> Path:
    return _chosen("XPLAINER_BUILD", lambda: dev("build"))


@pytest.fixture(scope="session")
def program(request: pytest.FixtureRequest) -> Path:
    """The `xplainer` program."""
    return _chosen("XPLAINER_PROGRAM", lambda: request.getfixturevalue("build_dir") / "bin/xplainer")


@pytest.fixture(scope="session")
def xplainer(program: Path) -> Xplainer:
    return Xplainer(program)


@pytest.fixture(scope="session")
def library(build_dir: Path) -> Path:
    """The collector."""
    return build_dir / "lib/libxplainer.so"


@pytest.fixture(scope="session")
def wheel() -> Path:
    return _chosen("XPLAINER_WHEEL", lambda: dev("wheel"))


@pytest.fixture(scope="session")
def installed(wheel: Path, tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Path]:
    """`installed("tensorflow")` is a Python that has the wheel and the packages of the named environments.

    `xplainer` is beside it. For an environment without the wheel, use `support.checkout.env_python`.
    """
    os.environ["XPLAINER_WHEEL"] = str(wheel)  # or `./dev install` would build it again

    @functools.cache
    def python(*names: str) -> Path:
        prefix = tmp_path_factory.mktemp("env")
        dev("install", prefix, *names)
        return prefix / "bin/python"

    return python


@pytest.fixture(scope="session")
def chromium() -> str:
    """The browser's path, for Playwright's `executable_path`."""
    return shutil.which("chromium") or pytest.fail("chromium is not on the PATH; run ./dev setup")


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of other people's traces, which is no part of the repository."""
    if not (SHARED / "traces").is_dir():
        pytest.skip(f"there is no {SHARED}/traces")
    return SHARED


@pytest.fixture(scope="session")
def xprof() -> Callable[..., dict[str, Any]]:
    """`xprof(file, *tools)` is the real XProf's reply for each tool."""

    def replies(file: Path, *tools: str) -> dict[str, Any]:
        command = [env_python("xprof"), Path(__file__).parent / "support/xprof_tool.py", file, *tools]
        return dict(json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))

    return replies
