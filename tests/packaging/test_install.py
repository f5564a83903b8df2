"""Each way to install, into a new environment, gives a whole product that works away from the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.checkout import ROOT, env_prefix, env_python
from support.servers import tensorboard
from support.web_client import get

NO_SYSTEM_HEADERS = "CMAKE_IGNORE_PATH=/usr/include"  # as on a machine with no -dev package
QUICK_BUILD = "Debug"  # the wheel and `pip install .` cover the optimised build, which takes several times as long

RECORDER = """
#include <xplainer.h>
int main(int argc, char **argv) {
    xp_capture *capture = xp_capture_start((const char *[]){"logdir", argv[argc - 1], 0});
    xp_span_end(xp_span_begin("installed"));
    return !capture || !xp_capture_stop(capture);
}
"""

PYTHON_RECORDER = """
import sys, xplainer
with xplainer.Profiler(sys.argv[1]), xplainer.span("installed"):
    pass
"""


def run(*command: str | Path, **options) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


@pytest.fixture
def source(tmp_path) -> Path:
    """A copy of the working tree, without whatever git ignores."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    for name in (name for name in names if (ROOT / name).is_file()):
        (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, tmp_path / "source" / name)
    return tmp_path / "source"


def pip_install(prefix: Path, *arguments: str | Path, **options) -> None:
    run(sys.executable, "-m", "venv", "--without-pip", prefix)
    run(sys.executable, "-m", "pip", "--python", prefix, "install", "--no-cache-dir", *arguments, **options)


def check_c_parts(prefix: Path, logdir: Path) -> None:
    """Records with the installed collector, and reads that with the installed program."""
    recorder = logdir.with_name("recorder")
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lxplainer"]
    run("cc", "-x", "c", "-", "-o", recorder, *flags, input=RECORDER)
    run(recorder, logdir)
    assert (prefix / "bin/xplainer").read_bytes().startswith(b"\x7fELF")
    query = ["xplainer", "query", logdir, "select name from events", "--format", "json"]
    assert json.loads(run(*query, env={"PATH": f"{prefix}/bin"})) == [{"name": "installed"}]


def check_python_parts(python: Path, program: Path, logdir: Path, **options) -> None:
    run(python, "-c", PYTHON_RECORDER, logdir, **options)
    query = [program, "query", logdir, "select name from events", "--format", "json"]
    assert json.loads(run(*query)) == [{"name": "installed"}]


def check_everything(prefix: Path, logdir: Path) -> None:
    check_c_parts(prefix, logdir)
    check_python_parts(prefix / "bin/python", prefix / "bin/xplainer", logdir.with_name("python_logs"))
    (site_packages,) = prefix.glob("lib/python*/site-packages")
    assert (site_packages / "xplainer/_hooks/libxplainer_tensorflow_hook.so").exists()
    assert not (site_packages / "tensorflow-plugins").exists()  # with it, importing TensorFlow starts CUDA
    assert (site_packages / "jax_plugins/xplainer/libxplainer_jax_hook.so").exists()
    assert not (site_packages / "jax_plugins/__init__.py").exists()  # it would hide the other plugins

    (lender,) = env_prefix("tensorboard").glob("lib/python*/site-packages")
    (site_packages / "borrowed.pth").write_text(str(lender))
    with tensorboard(prefix / "bin/python", "--logdir", logdir) as board:
        assert len(get(f"{board.url}data/plugin/profile/runs").json()) == 1
        assert get(f"{board.url}data/plugin/profile/app.js").status == 200


def test_the_wheel(wheel, tmp_path):
    pip_install(tmp_path / "env", "--no-index", wheel)
    check_everything(tmp_path / "env", tmp_path / "logs")


def test_the_wheel_in_a_target_folder(wheel, tmp_path):
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path / "target", wheel)
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "target")}
    with tensorboard(env_python("tensorboard"), "--logdir", tmp_path / "logs", env=env) as board:
        assert get(f"{board.url}data/plugin/profile/runs").json() == []
    # Debian's Python is another version than the one that built the wheel.
    check_python_parts(Path("/usr/bin/python3"), tmp_path / "target/bin/xplainer", tmp_path / "logs", env=env)


def test_an_environment_borrows_conda_forges_pytorch(installed):
    assert run(installed("pytorch"), "-c", "import torch, xplainer; print(int(torch.ones(3).sum()))") == "3\n"


@pytest.mark.long
def test_pip_install_dot(source, tmp_path):
    before = set(source.rglob("*"))
    pip_install(tmp_path / "env", ".", cwd=source)
    assert set(source.rglob("*")) == before
    shutil.rmtree(source)
    check_everything(tmp_path / "env", tmp_path / "logs")


@pytest.mark.long
def test_pip_install_from_git(source, tmp_path):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Everything"]):
        run(*git, *arguments)
    pip_install(
        tmp_path / "env", f"--config-settings=cmake.build-type={QUICK_BUILD}", f"git+file://{source}", cwd=tmp_path
    )
    shutil.rmtree(source)
    check_everything(tmp_path / "env", tmp_path / "logs")


@pytest.mark.long
def test_pip_fetches_missing_libraries(source, tmp_path):
    settings = [f"cmake.build-type={QUICK_BUILD}", f"cmake.define.{NO_SYSTEM_HEADERS}"]
    pip_install(tmp_path / "env", *(f"--config-settings={setting}" for setting in settings), source)
    assert (tmp_path / "env/lib/xplainer/libmicrohttpd.so.12").exists()
    check_everything(tmp_path / "env", tmp_path / "logs")


def test_cmake_names_the_missing_packages(tmp_path):
    command = ["cmake", "-S", ROOT, "-B", tmp_path, f"-D{NO_SYSTEM_HEADERS}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    packages = "libbrotli-dev libmicrohttpd-dev libnghttp2-dev libsqlite3-dev zlib1g-dev libprotobuf-c-dev libdw-dev"
    assert f"sudo apt-get install {packages}" in " ".join(result.stderr.split())


def test_the_collector_alone_needs_only_a_compiler(tmp_path):
    options = [
        "-DXPLAINER_COLLECTOR_ONLY=ON",
        f"-D{NO_SYSTEM_HEADERS}",
        "-DCMAKE_INSTALL_LIBDIR=lib",
        f"-DCMAKE_BUILD_TYPE={QUICK_BUILD}",
    ]
    run("cmake", "-S", ROOT, "-B", tmp_path / "build", "-G", "Ninja", *options)
    run("cmake", "--build", tmp_path / "build")
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    assert (tmp_path / "prefix/lib/libxplainer.so").exists()
    assert not (tmp_path / "prefix/bin").exists()


@pytest.mark.long
def test_cmake_alone_without_the_page(tmp_path):
    run(
        "cmake",
        "-S",
        ROOT,
        "-B",
        tmp_path / "build",
        "-DXPLAINER_PAGE=OFF",
        "-DCMAKE_INSTALL_LIBDIR=lib",
        f"-DCMAKE_BUILD_TYPE={QUICK_BUILD}",
    )
    run("cmake", "--build", tmp_path / "build", "--parallel", str(os.cpu_count()))
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    check_c_parts(tmp_path / "prefix", tmp_path / "logs")
    finding = f"import sys; sys.path.insert(0, '{tmp_path}/prefix/lib/xplainer/python'); import xplainer._program as p"
    assert run(sys.executable, "-c", f"{finding}; print(p.find_program())") == f"{tmp_path}/prefix/bin/xplainer\n"
    assert b"built without its page" in (tmp_path / "prefix/bin/xplainer").read_bytes()
