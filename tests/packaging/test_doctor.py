"""`xplainer doctor`, in environments that are made from the wheel and then really broken."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.checkout import dev, env_prefix
from support.planted import event, host, write

# There is no GPU here, so this stands in for its driver.
DRIVER = """
int cuDriverGetVersion(int *version) { return *version = VERSION, 0; }
int cuInit(unsigned flags) { return COUNT ? 0 : 100; }
int cuDeviceGetCount(int *count) { return *count = COUNT, 0; }
int cuGetErrorString(int status, const char **text) { return *text = "no CUDA-capable device is detected", 0; }
"""


def doctor(program: Path, *arguments: object, **variables: object) -> dict[str, str]:
    """By topic, the first finding with its fix."""
    environment = {"PATH": os.defpath, **{name: str(value) for name, value in variables.items()}}
    output = subprocess.run(
        [program, "doctor", *map(str, arguments)], env=environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout
    findings = re.findall(r"^(ok|note|problem) +(.{13})(.*(?:\n +Fix: .*)?)", output, re.MULTILINE)
    problems = sum(kind == "problem" for kind, _, _ in findings)
    assert output.splitlines()[-1].startswith(f"{problems or 'No'} problem")
    return {topic.strip(): f"{kind}: {text}" for kind, topic, text in reversed(findings)}


def packages(prefix: Path) -> Path:
    (folder,) = prefix.glob("lib/python*/site-packages")
    return folder


@pytest.fixture
def install(wheel, tmp_path, monkeypatch):
    """A new environment, free to be broken; gives its `xplainer`."""
    monkeypatch.setenv("XPLAINER_WHEEL", str(wheel))

    def make(*names: str) -> Path:
        dev("install", tmp_path / "env", *names)
        return tmp_path / "env/bin/xplainer"

    return make


def test_a_sound_tensorboard_then_one_from_another_environment(install):
    program, other = install("tensorboard"), env_prefix("tensorboard")
    assert doctor(program)["TensorBoard"].startswith("ok")
    found = doctor(program, PATH=other / "bin")["TensorBoard"]
    assert found.startswith(f"problem: `tensorboard` is {other}/bin/tensorboard, from another environment")
    assert f"{other}/bin/python" in found.partition("Fix")[2]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ((), r"note: It is not installed.*pip install tensorboard"),
        (("tensorboard-old",), r"problem: 2.1.1 is too old.*--upgrade tensorboard"),
        (("tensorboard-broken",), r"problem: 2.19.0 cannot start.*'pkg_resources'.*setuptools<81"),
    ],
    ids=["absent", "old", "broken"],
)
def test_a_tensorboard_that_cannot_serve(install, names, expected):
    assert re.match(expected, doctor(install(*names))["TensorBoard"], re.DOTALL)


def test_another_profile_plugin(install):
    found = doctor(install("xprof"))["Other plugin"]
    assert "/#xplainer" in found and "pip uninstall xprof" in found


@pytest.mark.long
def test_tensorflows_hook(install, tmp_path):
    program = install("tensorflow")
    assert doctor(program)["TensorFlow"] == "ok: It loads its hook."

    site, elsewhere = packages(tmp_path / "env"), tmp_path / "elsewhere"
    (site / "tensorflow-plugins").mkdir()
    assert "starts CUDA" in doctor(program)["TF plugins"]
    (site / "tensorflow-plugins").rmdir()

    # As after `pip install --target`: Python finds the package, but does not read xplainer.pth.
    elsewhere.mkdir()
    for path in list(site.glob("*xplainer*")):
        shutil.move(path, elsewhere)
    (site / "elsewhere.pth").write_text(str(elsewhere))
    assert doctor(program)["TensorFlow"].startswith(f"problem: It does not load {elsewhere}")

    (elsewhere / "xplainer/_hooks/libxplainer_tensorflow_hook.so").unlink()
    assert doctor(program)["TensorFlow"].startswith("problem: Its hook is missing")


@pytest.mark.long
def test_jaxs_hook(install, tmp_path):
    program = install("jax")
    assert doctor(program)["JAX"] == "ok: It loads its hook."

    (tmp_path / "rival/jax_plugins").mkdir(parents=True)
    (tmp_path / "rival/jax_plugins/__init__.py").touch()
    assert re.match(
        r"problem: It does not load.*__init__.py", doctor(program, PYTHONPATH=tmp_path / "rival")["JAX"], re.DOTALL
    )

    (hook,) = packages(tmp_path / "env").glob("jax_plugins/xplainer/*.so")
    hook.write_bytes(b"cut short")
    assert re.match(r"problem: .*too short.*Fix: Install xplainer again", doctor(program)["JAX"], re.DOTALL)


def real_cupti(major: int) -> Path:
    (library,) = env_prefix("cupti").rglob(f"libcupti.so.{major}")
    return library


def driver(folder: Path, version: int, count: int) -> dict[str, Path]:
    flags = ["-shared", "-fPIC", f"-DVERSION={version}", f"-DCOUNT={count}", "-o", folder / "libcuda.so.1"]
    subprocess.run(["cc", "-x", "c", "-", *flags], input=DRIVER, text=True, check=True)
    return {"LD_LIBRARY_PATH": folder}


def test_cupti_is_found_in_the_wheel_that_suits_the_driver(install, tmp_path):
    program = install("cupti")
    found = doctor(program, **driver(tmp_path, 13000, 2))
    assert (found["Driver"], found["CUPTI"]) == ("ok: It runs CUDA 13.0 on 2 GPUs.", f"ok: {real_cupti(13)}")
    assert "Counters" in found
    assert doctor(program, **driver(tmp_path, 12080, 1))["CUPTI"] == f"ok: {real_cupti(12)}"


@pytest.mark.parametrize(
    ("variable", "folder"),
    [
        ("CUDA_HOME", "extras/CUPTI/lib64"),
        ("CUDA_PATH", "targets/x86_64-linux/lib"),
        ("CONDA_PREFIX", "lib"),
        ("VIRTUAL_ENV", "lib/python3.11/site-packages/nvidia/cu13/lib"),
    ],
)
def test_cupti_is_found_where_it_is_installed(program, tmp_path, variable, folder):
    root = tmp_path / "a [strange] {name}"
    library = root / folder / "libcupti.so.13"
    library.parent.mkdir(parents=True)
    library.symlink_to(real_cupti(13))
    assert doctor(program, **driver(tmp_path, 13000, 1), **{variable: root})["CUPTI"] == f"ok: {library}"


@pytest.mark.parametrize(
    ("version", "count", "expected"),
    [
        (11080, 1, r"problem: It runs CUDA 11.8.*Upgrade"),
        (12040, 0, r"problem: .*no CUDA-capable.*CUDA_VISIBLE_DEVICES"),
    ],
)
def test_a_driver_that_cannot_serve(program, tmp_path, version, count, expected):
    assert re.match(expected, doctor(program, **driver(tmp_path, version, count))["Driver"], re.DOTALL)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (None, "has no files.*profile_batch"),
        ("train/events.out.tfevents.1.host", "training logs, but no profile.*profile_batch"),
        ("plugins/profile/run/host.overview_page.pb", "its trace is missing"),
        ("profile.zip", "archive.*Unpack"),
        ("config.json", "does not start like"),
        (".cache/host.xplane.pb", "hidden"),
        ("plugins/profile/run/host.xplane.pb", "cannot be read.*is empty"),
    ],
)
def test_why_a_logdir_has_no_run(program, tmp_path, name, expected):
    if name:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
        (tmp_path / "notes.txt").touch()
    assert re.match(f"problem: .*{expected}", doctor(program, tmp_path)["Logdir"], re.DOTALL)


def test_paths_that_lead_nowhere_and_a_sound_logdir(program, tmp_path):
    write(tmp_path / "real/run", host(main=[event("a", 0, 1), event("b", 1, 1)]))
    assert doctor(program, tmp_path / "real")["Logdir"] == "ok: 1 run. The newest, run, has 2 events."
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/run\x1b").symlink_to(tmp_path / "real/run")
    assert doctor(program, tmp_path / "logs")["Logdir"].startswith(r"problem: run\x1b links to outside")
    assert "No such file" in doctor(program, tmp_path / "typo")["Logdir"]
    assert "xplainer[gs]" in doctor(program, "gs://bucket/logs")["Logdir"]
