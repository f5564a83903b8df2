"""Captures that run a real framework's profiler."""

import re
import subprocess
import textwrap

import pytest

from support import xspace
from support.checkout import ROOT, env_python
from support.jobs import Jobs

# Each defines work(), which runs one matrix product; annotate(name), the framework's own span; step_marker(number),
# its own step; and own_profiler(logdir).
PRELUDES = {
    "jax": """
        import jax
        multiply = jax.jit(lambda x: x @ x)
        ones = jax.numpy.ones((64, 64))
        def work(): multiply(ones).block_until_ready()
        annotate, own_profiler = jax.profiler.TraceAnnotation, jax.profiler.trace
        def step_marker(number): return jax.profiler.StepTraceAnnotation("own", step_num=number)
    """,
    "pytorch": """
        import torch
        ones = torch.ones(64, 64)
        def work(): ones @ ones
        annotate = torch.profiler.record_function
        def step_marker(number): return annotate(f"ProfilerStep#{number}")
        def own_profiler(logdir):
            save = torch.profiler.tensorboard_trace_handler(logdir + "/plugins/profile/own")
            return torch.profiler.profile(on_trace_ready=save)
    """,
    "tensorflow": """
        import tensorflow as tf
        with tf.Graph().as_default():
            given = tf.compat.v1.placeholder(tf.float32)
            product, session = tf.matmul(given, given), tf.compat.v1.Session()
        def work(): session.run(product, {given: [[1.0]]})
        annotate, own_profiler = tf.profiler.experimental.Trace, tf.profiler.experimental.Profile
        def step_marker(number): return annotate("own", step_num=number, _r=1)
    """,
}
PRODUCT = "(name = 'aten::mm' or name glob 'MatMul:*' or name glob 'dot*' or name glob 'ynn_fusion*')"

JOB = """
        import glob, itertools, time
        import xplainer

        def loop(count):
            for i in range(count):
                with xplainer.step(i):
                    work()

        def is_saved():
            time.sleep(0.01)
            return len(glob.glob("stepless/plugins/profile/*/*")) > 1

        work()
        with xplainer.Profiler("nested"):
            for i in range(3):
                with xplainer.step(i), step_marker(100 + i), annotate("theirs"):
                    time.sleep(0.002)
                    with xplainer.span("ours"):
                        time.sleep(0.002)
                        work()
                        time.sleep(0.002)
                    time.sleep(0.002)

        with xplainer.Profiler("windows", skip=2, steps=2, every=5):
            loop(12)
        with xplainer.Profiler("bounded"):
            loop(103)
        with xplainer.Profiler("L0", level="L0"):
            loop(2)

        with xplainer.Profiler("stepless", window=1):
            work()
            any(is_saved() for _ in itertools.count())  # a loop's turns would be steps
            work()

        with xplainer.Profiler("outer"):
            work()
            with xplainer.Profiler("inner"):
                work(), work()
            work()

        with own_profiler("own_first"), xplainer.Profiler("ours_second"):
            work()
        with xplainer.Profiler("ours_first"):
            work()
            with own_profiler("own_second"):
                work(), work()

        xplainer.Profiler("never_stopped").start()
        work()
"""


@pytest.fixture(scope="module", params=PRELUDES)
def folder(request, build_dir, tmp_path_factory):
    """Where one framework's job left its logdirs. Our hooks are installed, and must add nothing."""
    jobs = Jobs(build_dir, tmp_path_factory.mktemp(request.param))
    jobs.run(PRELUDES[request.param] + JOB, envs=(request.param,))
    return jobs.folder


def products(xplainer, logdir) -> list[int | None]:
    """The step of each one."""
    return [step for (step,) in xplainer.tuples(logdir, f"select step from events where {PRODUCT} order by start_ps")]


def steps_with_ops(xplainer, logdir) -> list[int]:
    sql = "select distinct step from events where kind = 'compute' and step is not null order by step"
    return [step for (step,) in xplainer.tuples(logdir, sql)]


def warnings(xplainer, logdir) -> str:
    return "\n".join(row["message"] for row in xplainer.table(logdir, "problems"))


def test_one_run_has_our_steps_once_and_the_ops_on_one_clock(folder, xplainer):
    logdir = folder / "nested"
    steps = xplainer.table(logdir, "steps")
    assert [(step["step"], step["inferred"]) for step in steps] == [(0, False), (1, False), (2, False)]
    assert steps_with_ops(xplainer, logdir) == [0, 1, 2]
    assert xplainer.tuples(logdir, "select count(distinct host) from tracks") == [(1,)]
    for step in range(3):
        chosen = f"step = {step} and (name in ('train', 'theirs', 'ours') or {PRODUCT})"
        rows = xplainer.tuples(logdir, f"select name, start_ps, start_ps + duration_ps from events where {chosen}")
        spans = {name: (start, end) for name, start, end in rows}
        theirs, ours, _, product = spans.pop("theirs"), spans.pop("ours"), spans.pop("train"), *spans.values()
        assert theirs[0] < ours[0] < product[0] and product[1] < ours[1] < theirs[1]
    assert warnings(xplainer, logdir) == ""


def test_the_files_are_named_for_the_host_and_open_in_xprof(folder, xprof):
    ours, theirs = sorted((folder / "nested").glob("plugins/profile/*/*"))
    host = ours.name.removesuffix(".xplane.pb")
    assert re.fullmatch(rf"{host}_p\d+_((jax|tensorflow)1\.xplane\.pb|pytorch1\.pt\.trace\.json)", theirs.name)
    assert xspace.read(ours).counters()
    if theirs.suffix == ".pb":
        assert xspace.read(theirs).counters() == {}
        assert "theirs" in {
            event.get("name") for event in xprof(theirs, "trace_viewer@")["trace_viewer@"]["traceEvents"]
        }


def test_windows_hold_the_steps_asked_for(folder, xplainer):
    assert products(xplainer, folder / "windows") == [2, 3, 7, 8]
    steps = xplainer.table(folder / "windows", "steps")
    assert [step["step"] for step in steps] == list(range(12))
    assert [step["step"] for step in steps if not step["outside_window"]] == [2, 3, 7, 8]
    timed = sum(step["outside_window"] and step["phase"] == "train" and not step["warm_up"] for step in steps)
    verdict = xplainer.table(folder / "windows", "summary")[0]["verdict"]
    assert f"The step time is from the {timed} steps outside the window of ops" in verdict
    assert warnings(xplainer, folder / "windows") == ""
    assert products(xplainer, folder / "L0") == []


def test_windows_end_by_default_and_say_so(folder, xplainer):
    assert products(xplainer, folder / "bounded") == list(range(100))
    assert "after 100 steps" in warnings(xplainer, folder / "bounded")
    assert len(products(xplainer, folder / "stepless")) == 1
    assert "no step had begun for 1 s" in warnings(xplainer, folder / "stepless")
    assert len(products(xplainer, folder / "never_stopped")) == 1


def test_profilers_that_overlap_share_the_frameworks(folder, xplainer):
    assert [len(products(xplainer, folder / name)) for name in ("outer", "inner")] == [4, 2]


def test_the_programs_own_profiler_comes_first(folder, xplainer):
    counts = {"own_first": 1, "ours_second": 0, "ours_first": 1, "own_second": 2}
    assert {name: len(products(xplainer, folder / name)) for name in counts} == counts
    assert "already running" in warnings(xplainer, folder / "ours_second")
    assert "the program started" in warnings(xplainer, folder / "ours_first")


@pytest.mark.long
def test_the_manuals_example(jobs, xplainer):
    jobs.run(ROOT / "docs/examples/pytorch_profile.py", "logs", envs=("pytorch",))
    assert [step["step"] for step in xplainer.table(jobs.logs, "steps")] == list(range(8))
    assert set(products(xplainer, jobs.logs)) == {2, 3, 4}


def capture(jobs, xplainer, env: str, job: str, *flags: str) -> None:
    """Runs a program that has no way to import xplainer."""
    (jobs.folder / "job.py").write_text(textwrap.dedent(job))
    xplainer.output("capture", "--logdir", jobs.logs, *flags, "--", env_python(env), jobs.folder / "job.py")


def test_an_unmodified_pytorch_program_gets_steps_and_ops(jobs, xplainer):
    job = """
        import time, torch

        weights = [torch.ones(8, 8, requires_grad=True) for _ in range(2)]
        optimizers = [torch.optim.SGD([weight], lr=0.1) for weight in weights]
        for i in range(5):
            time.sleep(0.05 * i)  # only the first step has no wait, and its ops are in another file
            torch.ones(8, 8) @ torch.ones(8, 8)
            for optimizer in optimizers:
                optimizer.step()
        assert type(torch.__loader__).__name__ == "SourceFileLoader"
    """
    capture(jobs, xplainer, "pytorch", job, "--window", "600")
    steps = xplainer.table(jobs.logs, "steps")
    assert [step["step"] for step in steps] == [0, 1, 2, 3, 4]
    assert all(step["duration_us"] >= 50_000 * step["step"] for step in steps)
    assert products(xplainer, jobs.logs) == [0, 1, 2, 3, 4]


def test_a_step_owns_the_work_that_it_dispatches(jobs, xplainer):
    job = """
        import jax
        import xplainer

        multiply, x = jax.jit(lambda x: x @ x), jax.numpy.ones((1000, 1000)) / 1000
        multiply(x).block_until_ready()
        with xplainer.Profiler("logs"):
            for i in range(4):
                with xplainer.step(i):
                    x = multiply(x)
            x.block_until_ready()
    """
    jobs.run(job, envs=("jax",))
    assert sorted(set(products(xplainer, jobs.logs))) == [0, 1, 2, 3]
    sql = f"select step, max(duration_ps) / 1e6 from events where {PRODUCT} group by 1 order by 1"
    for step, (_, product_us) in zip(xplainer.table(jobs.logs, "steps"), xplainer.tuples(jobs.logs, sql), strict=True):
        assert step["duration_us"] >= 0.9 * product_us
    ours = "select distinct name from events where name like 'xplainer%'"
    assert xplainer.tuples(jobs.logs, ours) == [("xplainer::code",)]


def test_jax_is_profiled_from_its_first_op_and_not_set_up_early(jobs, xplainer):
    job = """
        import jax
        jax.config.update("jax_num_cpu_devices", 2)  # too late, if the backends exist
        jax.devices()
        with jax.profiler.TraceAnnotation("first"):
            pass
    """
    capture(jobs, xplainer, "jax", job)
    assert xplainer.tuples(jobs.logs, "select count(*) from events where name = 'first'") == [(1,)]


@pytest.mark.long
@pytest.mark.parametrize("env", PRELUDES)
def test_a_running_job_gives_its_ops_on_demand(jobs, xplainer, env):
    loop = """
        import itertools, select, sys
        import xplainer

        work()
        print("ready", flush=True)
        for i in itertools.count():
            with xplainer.step(i):
                work()
            if select.select([sys.stdin], [], [], 0.01)[0]:
                break
    """
    command = [env_python(env), "-c", textwrap.dedent(PRELUDES[env] + loop)]
    with subprocess.Popen(command, env=jobs.environment(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout.readline() == b"ready\n"
        for name in "first", "second":
            flags = ["--logdir", jobs.folder / name, "--duration", 2, "--skip", 1, "--steps", 3]
            xplainer.output("capture", "--pid", job.pid, *flags)
    assert job.returncode == 0
    for name in "first", "second":
        steps = [step["step"] for step in xplainer.table(jobs.folder / name, "steps")]
        first, *others = products(xplainer, jobs.folder / name)
        assert first > steps[0] and others == [first + 1, first + 2]


@pytest.mark.long
def test_a_stall_in_a_step_that_we_found_saves_a_flight_recording(jobs, xplainer):
    job = """
        import time, torch

        optimizer = torch.optim.SGD([torch.ones(1, requires_grad=True)], lr=0.1)
        for i in range(100):
            time.sleep(3 if i == 70 else 0.005)
            optimizer.step()
    """
    capture(jobs, xplainer, "pytorch", job, "--flight", "10", "--stall", "200")
    (_,) = jobs.logs.glob("plugins/profile/*")
    assert [step["step"] for step in xplainer.table(jobs.logs, "steps") if step["duration_us"] > 3e6] == [70]


@pytest.mark.long
def test_a_workers_own_profiler_needs_no_steps(jobs, xplainer):
    job = """
        import multiprocessing, torch
        import xplainer

        def work():
            with xplainer.Profiler("logs"):
                torch.ones(2, 2) @ torch.ones(2, 2)

        (worker := multiprocessing.get_context("fork").Process(target=work)).start()
        worker.join()
    """
    jobs.run(job, envs=("pytorch",))
    assert len(products(xplainer, jobs.logs)) == 1


@pytest.mark.long
def test_dataloader_workers(jobs, xplainer):
    job = """
        import torch
        import xplainer

        class Data(torch.utils.data.Dataset):
            def __len__(self):
                return 6

            def __getitem__(self, index):
                with xplainer.span("load", index=index):
                    return torch.ones(2, 2) @ torch.ones(2, 2)

        if __name__ == "__main__":
            for method in "fork", "spawn":
                for persistent in False, True:
                    loader = torch.utils.data.DataLoader(
                        Data(), num_workers=2, multiprocessing_context=method, persistent_workers=persistent
                    )
                    if persistent:
                        list(loader)
                    with xplainer.Profiler(f"{method}_{persistent}"):
                        for i, batch in enumerate(loader):
                            with xplainer.step(i):
                                pass
    """
    jobs.run(job, envs=("pytorch",))
    for name in "fork_False", "fork_True", "spawn_False", "spawn_True":
        sql = "select value, track_id from events join args on event_id = id where name = 'load' order by 1"
        indexes, tracks = zip(*xplainer.tuples(jobs.folder / name, sql), strict=True)
        assert (indexes, len(set(tracks))) == (tuple(range(6)), 2), name
        assert [step["step"] for step in xplainer.table(jobs.folder / name, "steps")] == list(range(6))
        assert products(xplainer, jobs.folder / name) == []


@pytest.mark.long
def test_a_pytorch_profiler_that_is_warming_up_still_gets_its_steps(jobs):
    job = """
        import torch
        import xplainer

        with torch.profiler.profile(schedule=torch.profiler.schedule(wait=0, warmup=1, active=2, repeat=1)) as own:
            with xplainer.Profiler("logs"):
                for _ in range(3):
                    torch.ones(2, 2) @ torch.ones(2, 2)
                    own.step()
        assert [event.name for event in own.events()].count("aten::mm") == 2
    """
    assert "the program started" in jobs.run(job, envs=("pytorch",)).stderr


@pytest.mark.long
@pytest.mark.parametrize(("backend", "env"), [("tensorflow", "tensorflow"), ("jax", "jax"), ("torch", "pytorch")])
def test_keras_on_each_backend(jobs, xplainer, backend, env):
    job = """
        import warnings
        import keras, numpy as np
        import xplainer

        model = keras.Sequential([keras.Input((64,)), keras.layers.Dense(64), keras.layers.Dense(1)])
        model.compile("sgd", "mse")

        def fit(*callbacks):
            x, y = np.ones((64, 64), "float32"), np.ones((64, 1), "float32")
            model.fit(x, y, batch_size=16, epochs=2, callbacks=list(callbacks), verbose=0)

        fit(xplainer.KerasCallback("default"))
        with xplainer.Profiler("around"):
            fit(xplainer.KerasCallback("chosen", profile_batch="4,6"))
        fit(xplainer.KerasCallback("one", profile_batch=2), xplainer.KerasCallback("none", profile_batch=0))
        with xplainer.Profiler("found"):
            fit()
        with warnings.catch_warnings(record=True) as caught:
            fit(xplainer.KerasCallback("late", profile_batch=(50, 60)))
        assert any("nothing was captured" in str(warning.message) for warning in caught)
    """
    jobs.run(job, envs=(env, "tensorflow"), KERAS_BACKEND=backend)
    expected = {"default": range(1, 9), "chosen": range(4, 7), "one": [2], "around": range(1, 9), "found": range(8)}
    for name, numbers in expected.items():
        steps = xplainer.table(jobs.folder / name, "steps")
        found = [step["step"] - (steps[0]["step"] if name == "found" else 0) for step in steps]
        assert found == list(numbers), name
        assert steps_with_ops(xplainer, jobs.folder / name) == [step["step"] for step in steps], name
        assert not any(step["inferred"] for step in steps), name
    assert jobs.files("none") == jobs.files("late") == []
