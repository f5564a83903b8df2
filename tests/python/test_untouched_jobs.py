"""Installing xplainer, or capturing with it, does not start CUDA or choose a job's devices."""

import subprocess
import sys
import textwrap

import pytest

from support import logging_cuda, xspace
from support.checkout import env_python

# Each does what it can without a device, chooses its GPUs, and then uses one.
JOBS = {
    "tensorflow-cuda": ("import tensorflow as tf", "tf.ones(3)"),
    "pytorch-cuda": ("import torch; torch.ones(3).sum()", "torch.cuda.is_available()"),
}
JOB = """
    import os, time
    {before}
    for _ in range(100):
        time.sleep(0.01)
    os.environ["CUDA_VISIBLE_DEVICES"] = "1"
    with open(os.environ["CUDA_CALL_LOG"], "a") as log:
        log.write("first use\\n")
    {use}
"""


@pytest.mark.long
@pytest.mark.parametrize("env", JOBS)
def test_the_drivers_calls_are_the_same_until_the_job_uses_a_device(installed, tmp_path, monkeypatch, env):
    logging_cuda.build(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.chdir(tmp_path)
    before, use = JOBS[env]
    job = textwrap.dedent(JOB).format(before=before, use=use)

    def calls(name: str, *command: object) -> tuple[list[str], str]:
        """Those before the first use, and the first cuInit."""
        monkeypatch.setenv(logging_cuda.LOG_VARIABLE, str(tmp_path / name))
        subprocess.run(list(map(str, command)), check=True)
        lines = (tmp_path / name).read_text().splitlines()
        return lines[: lines.index("first use")], next(line for line in lines if line.startswith("cuInit"))

    python = installed(env)
    plain = calls("plain", env_python(env), "-c", job)
    assert plain[1] == "cuInit devices=1"
    assert calls("installed", python, "-c", job) == plain
    assert calls("captured", python.with_name("xplainer"), "capture", "--", python, "-c", job) == plain
    assert calls("from code", python, "-c", "import xplainer; xplainer.Profiler().start()" + job) == plain


@pytest.mark.long
def test_pytorch_for_cuda_records_its_cpu_ops_if_it_sees_no_gpu_and_else_says_why_not(installed, tmp_path, monkeypatch):
    logging_cuda.build(tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    monkeypatch.setenv(logging_cuda.LOG_VARIABLE, str(tmp_path / "calls"))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    job = """
        import os, torch, xplainer
        for logdir in "visible", "hidden":
            with xplainer.Profiler(logdir):
                torch.ones(3).sum()
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
    """
    subprocess.run([installed("pytorch-cuda"), "-c", textwrap.dedent(job)], cwd=tmp_path, check=True)
    (own,) = tmp_path.glob("visible/plugins/profile/*/*")
    assert any("would have started CUDA" in warning for warning in xspace.read(own).warnings)
    (ops,) = tmp_path.glob("hidden/plugins/profile/*/*.json")
    assert "aten::sum" in ops.read_text()


def test_tensorflow_loads_the_hook_when_its_profiler_first_starts(jobs):
    job = """
        import sys, tensorflow as tf

        def is_loaded():
            return "libxplainer" in open("/proc/self/maps").read()

        assert not is_loaded() and "xplainer" not in sys.modules
        assert not [finder for finder in sys.meta_path if "xplainer" in type(finder).__module__]
        assert sys.modules["tensorflow.python.eager.context"].context()._physical_devices is None
        with tf.profiler.experimental.Profile("logs"):
            assert is_loaded()
            tf.ones(3) + 1
    """
    jobs.run(job, envs=("tensorflow",))
    assert "Process CPU" in xspace.read(*jobs.files(pattern="*.pb")).counters()


def test_an_interpreter_imports_one_small_module_and_no_other(installed):
    def modules(python) -> set[str]:
        return set(subprocess.check_output([python, "-c", "import sys; print(*sys.modules)"], text=True).split())

    assert modules(installed("jax")) - modules(env_python("jax")) == {"_xplainer_startup"}


JAX_JOB = "import jax; jax.devices()\nwith jax.profiler.TraceAnnotation('seen'): pass"
SEEN = "select count(*) from events where name = 'seen'"


def test_a_launch_script_may_set_its_own_pythonpath(jobs, xplainer):
    (jobs.folder / "own.py").write_text(JAX_JOB)
    script = 'export PYTHONPATH="$1"; "$0" -c "import own"'
    xplainer.output("capture", "--logdir", jobs.logs, "--", "sh", "-c", script, env_python("jax"), jobs.folder)
    assert xplainer.tuples(jobs.logs, SEEN) == [(1,)]


def test_an_isolated_python_is_recorded_if_it_has_xplainer_and_else_gets_a_warning(installed, tmp_path, xplainer):
    python = installed("jax")
    for name, interpreter in ("installed", python), ("foreign", env_python("jax")):
        command = [python.with_name("xplainer"), "capture", "--logdir", tmp_path / name, "--", interpreter]
        subprocess.run([*command, "-I", "-c", JAX_JOB], check=True)
    assert xplainer.tuples(tmp_path / "installed", SEEN) == [(1,)]
    assert xplainer.table(tmp_path / "installed", "problems") == []
    assert [
        "did not load the package" in row["message"] for row in xplainer.table(tmp_path / "foreign", "problems")
    ] == [True]


@pytest.mark.parametrize(
    "launch",
    [
        "subprocess.run([true], env={})",
        "os.waitpid(os.posix_spawn(true, [true], {}), 0)",
        "os.execve(true, [true], {})",
    ],
)
def test_a_child_with_an_environment_of_its_own_gets_a_warning(jobs, xplainer, launch):
    job = f"import os, subprocess, time; true = '/bin/true'; subprocess.run(['ls']); time.sleep(1); {launch}"
    xplainer.output("capture", "--logdir", jobs.logs, "--", sys.executable, "-c", job)
    assert ["true is not captured" in row["message"] for row in xplainer.table(jobs.logs, "problems")] == [True]


@pytest.mark.long
@pytest.mark.parametrize("has_hard_limit", [False, True])
def test_a_pytorch_job_may_end_with_no_free_descriptor(jobs, xplainer, has_hard_limit):
    job = f"""
        import resource, torch
        import xplainer

        xplainer.Profiler("logs").start()
        torch.ones(2, 2) @ torch.ones(2, 2)
        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3 if {has_hard_limit} else hard))
    """
    result = jobs.run(job, envs=("pytorch",))
    if has_hard_limit:
        assert "cannot save PyTorch's ops" in result.stderr
    else:
        assert result.stderr == ""
        assert xplainer.tuples(jobs.logs, "select count(*) from events where name = 'aten::mm'") == [(1,)]
