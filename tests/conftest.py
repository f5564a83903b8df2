"""Fixtures for every folder of tests. They build or install what they need, so a missing tool is never a skip.

XPLAINER_BUILD names a CMake build folder to test instead of `./dev build`'s, XPLAINER_PROGRAM only the program, and
XPLAINER_WHEEL a wheel to install instead of `./dev wheel`'s.
"""

import fcntl
import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import hypothesis
import pytest
from playwright.sync_api import Browser, Playwright, sync_playwright

from fuzz import seeds
from support import oracle
from support.checkout import CHROMIUM, ROOT, dev, env_python
from support.program import Xplainer
from support.shared import SHARED

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--long", action="store_true", help="also run the tests marked long")
    parser.addoption("--write-golden", action="store_true", help="keep the real XProf's replies in tests/golden")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    assert all(item.get_closest_marker("long") for item in items if item.get_closest_marker("alone"))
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


@pytest.fixture(scope="session")
def once(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Path]:
    """`once(name, make)` is the path that `make(folder)` returns. It is called once a run, however many workers ask."""
    base = tmp_path_factory.getbasetemp()
    root = (base.parent if base.name.startswith("popen-") else base) / "once"
    root.mkdir(exist_ok=True)

    def result(name: str, make: Callable[[Path], str | Path]) -> Path:
        folder, link = root / name, root / f"{name}.result"
        with (root / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not link.exists():
                shutil.rmtree(folder, ignore_errors=True)  # what a failed call has left
                folder.mkdir()
                link.symlink_to(make(folder))
        return link.readlink()

    return result


def _chosen(variable: str, default: Callable[[], str | Path]) -> Path:
    return Path(os.environ.get(variable) or default()).resolve(strict=True)


@pytest.fixture(scope="session")
def build_dir(once: Callable[..., Path]) -> Path:
    return _chosen("XPLAINER_BUILD", lambda: once("build", lambda _: dev("build")))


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
def wheel(once: Callable[..., Path]) -> Path:
    return _chosen("XPLAINER_WHEEL", lambda: once("wheel", lambda _: dev("wheel")))


@pytest.fixture(scope="session")
def installed(wheel: Path, once: Callable[..., Path]) -> Callable[..., Path]:
    """`installed("tensorflow")` is a Python that has the wheel and the packages of the named environments.

    `xplainer` is beside it. For an environment without the wheel, use `support.checkout.env_python`.
    """
    os.environ["XPLAINER_WHEEL"] = str(wheel)  # or `./dev install` would build it again

    def python(*names: str) -> Path:
        def install(prefix: Path) -> Path:
            dev("install", prefix, *names)
            return prefix / "bin/python"

        return once("-".join(["env", *names]), install)

    return python


@pytest.fixture(scope="session")
def recording(once: Callable[..., Path]) -> Callable[..., tuple[Path, str]]:
    """`recording("jax", "support/jax_programs.py", *args)` is the logdir that the job wrote, and what it printed.

    The job runs once a run, in that environment, with the logdir as its first argument. Tests must not write there.
    """

    def result(environment: str, script: str, *args: str) -> tuple[Path, str]:
        def record(folder: Path) -> Path:
            command = [env_python(environment), ROOT / "tests" / script, folder / "logs", *args]
            (folder / "output").write_bytes(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
            return folder

        folder = once("-".join([script.replace("/", "-"), *args]), record)
        return folder / "logs", (folder / "output").read_text()

    return result


@pytest.fixture(scope="session")
def chromium() -> str:
    """The browser's path, for Playwright's `executable_path`."""
    return shutil.which(CHROMIUM) or pytest.fail(f"{CHROMIUM} is not on the PATH; run ./dev setup")


@pytest.fixture(scope="session")
def playwright() -> Iterator[Playwright]:
    """Only one can run in a process. For a browser with flags of its own."""
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="session")
def browser(playwright: Playwright, chromium: str) -> Iterator[Browser]:
    with playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder of other people's traces, which is no part of the repository."""
    if not (SHARED / "traces").is_dir():
        pytest.skip(f"there is no {SHARED}/traces")
    return SHARED


@pytest.fixture(scope="session")
def xprof() -> Callable[..., dict[str, Any]]:
    """`xprof(file, *tools)` is the real XProf's reply for each tool."""
    return oracle.convert


@pytest.fixture
def golden(request: pytest.FixtureRequest) -> Iterator[oracle.Golden]:
    """The source of XProf's replies about planted traces: this test's file in tests/golden."""
    option = request.config.getoption
    action = "write" if option("--write-golden") else "check" if option("--long") else "read"
    replies = oracle.Golden(ROOT / "tests/golden" / request.path.stem / f"{request.node.name}.json.xz", action)
    yield replies
    if action == "write":
        replies.save()
