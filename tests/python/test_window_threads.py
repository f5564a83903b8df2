"""The frameworks' profilers run in the job's own threads, and the job does not meet ours."""

import subprocess
import textwrap

import pytest

from support.checkout import ROOT, env_prefix

PRODUCTS = "select step from events where name = 'aten::mm' order by start_ps"


def products(xplainer, logdir) -> list[int | None]:
    return [step for (step,) in xplainer.tuples(logdir, PRODUCTS)]


def prefetching_job(windows: int) -> str:
    return f"""
        import threading, torch
        import xplainer

        def prefetch():
            while not done.is_set():
                with torch.profiler.record_function("fetch"):
                    torch.stack([torch.randn(64) for _ in range(8)]).abs().sum()

        done, x = threading.Event(), torch.ones(8, 8)
        (thread := threading.Thread(target=prefetch)).start()
        with xplainer.Profiler("logs", steps=2, every=3):
            for number in range(3 * {windows}):
                with xplainer.step(number):
                    x @ x
        done.set()
        thread.join()
    """


@pytest.mark.parametrize(("runs", "windows"), [(1, 10), pytest.param(20, 40, marks=pytest.mark.long)])
def test_every_window_succeeds_beside_a_busy_prefetch_thread(jobs, xplainer, runs, windows):
    for run in range(runs):
        result = jobs.run(prefetching_job(windows), envs=("pytorch",), XPLAINER_RUN=f"run{run}")
        assert "xplainer:" not in result.stderr
        expected = [step for step in range(3 * windows) if step % 3 < 2]
        assert products(xplainer, jobs.logs / f"plugins/profile/run{run}") == expected


THREADS_JOB = """
    import concurrent.futures, glob, os, threading, time, torch
    import xplainer

    x = torch.ones(8, 8)

    def train(count=3):
        for number in range(count):
            with xplainer.step(number):
                x @ x

    def serve():
        while not torch.autograd._profiler_enabled():
            x.abs()
        x @ x

    def in_thread(function, *args):
        (thread := threading.Thread(target=function, args=args)).start()
        thread.join()

    with xplainer.Profiler("joined"):
        in_thread(train)
    with xplainer.Profiler("pooled"), concurrent.futures.ThreadPoolExecutor(1) as pool:
        pool.submit(train).result()
    with xplainer.Profiler("stepless"):
        in_thread(serve)

    profiler = xplainer.Profiler("started_elsewhere")
    in_thread(profiler.start)
    train()
    in_thread(profiler.stop)

    with xplainer.Profiler("ours"):
        x @ x
        def profile():
            with torch.profiler.profile() as own:
                x @ x, x @ x
            assert [event.name for event in own.events()].count("aten::mm") == 2
            print("own thread's")
        in_thread(profile)

    with xplainer.Profiler("parent"):
        x @ x
        if not (child := os.fork()):
            with torch.profiler.profile() as own:
                x @ x, x @ x, x @ x
            os._exit([event.name for event in own.events()].count("aten::mm"))
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
        x @ x

    with xplainer.Profiler("legacy"), torch.autograd.profiler_legacy.profile():
        x @ x

    stop = torch.autograd.profiler._disable_profiler
    torch.autograd.profiler._disable_profiler = lambda: 1 / 0
    with xplainer.Profiler("failed"):
        x @ x
    torch.autograd.profiler._disable_profiler = stop
    with xplainer.Profiler("after_failure"):
        x @ x
"""


def test_pytorchs_profiler_goes_where_the_work_is(jobs, xplainer):
    result = jobs.run(THREADS_JOB, envs=("pytorch",))
    for name in "joined", "pooled", "started_elsewhere":
        assert products(xplainer, jobs.folder / name) == [0, 1, 2], name
    counts = {"stepless": 1, "ours": 1, "parent": 2, "failed": 0, "after_failure": 1}
    assert {name: len(products(xplainer, jobs.folder / name)) for name in counts} == counts
    assert "ran in other threads" in xplainer.table(jobs.folder / "stepless", "problems")[0]["message"]
    assert result.stdout == "own thread's\n"
    assert "cannot save PyTorch's ops: ZeroDivisionError" in result.stderr


# Each logs the thread that starts or stops the framework's profiler, and defines work().
SPIES = {
    "pytorch": """
        import torch
        spy(torch.autograd.profiler, "_enable_profiler", "_disable_profiler")
        def work(): torch.ones(2).abs()
    """,
    "jax": """
        import jax
        class Session(jax._src.lib._profiler.ProfilerSession): pass
        jax._src.lib._profiler.ProfilerSession = Session
        spy(Session, "__init__", "stop")
        def work(): jax.numpy.ones(2) + 1
    """,
    "tensorflow": """
        import tensorflow as tf
        from tensorflow.python.profiler.internal import _pywrap_profiler
        spy(_pywrap_profiler.ProfilerSession, "start", "export_to_tb")
        def work(): tf.ones(2) + 1
    """,
}
SPY = """
        import threading, time
        callers = []
        def spy(owner, *names):
            for name in names:
                def logged(*args, function=getattr(owner, name)):
                    callers.append(threading.get_ident())
                    return function(*args)
                setattr(owner, name, logged)
"""
TIMED_CAPTURES = """
        import xplainer
        def turns():  # a generator's loop gives no steps
            while len(callers) < 2:
                yield work()
                assert threading.enumerate() == [threading.main_thread()] and threading.active_count() == 1
        work()
        for options in {"window": 0.2}, {"delay": 0.1, "duration": 0.5}:
            with xplainer.Profiler("logs", mode="sample", **options):
                list(turns())
            assert callers == [threading.get_ident()] * 2, callers
            callers.clear()
"""


@pytest.mark.parametrize("env", ["pytorch", "jax", pytest.param("tensorflow", marks=pytest.mark.long)])
def test_timers_leave_starting_and_stopping_to_the_jobs_thread(jobs, env):
    jobs.run(SPY + SPIES[env] + TIMED_CAPTURES, envs=(env,))


def test_a_window_waits_for_a_graphs_capture_and_only_for_the_jobs_gpus(jobs):
    job = """
        import time, types, torch
        import xplainer

        # A CPU build poses as one whose job works on the second of three GPUs.
        waited, is_capturing = [], False
        torch.cuda.is_initialized = torch.cuda.is_available = lambda: True
        torch.cuda.device_count = lambda: 3
        torch._C._cuda_hasPrimaryContext = lambda index: index == 1
        torch.cuda.is_current_stream_capturing = lambda: is_capturing
        torch.cuda.synchronize = lambda index=0: waited.append("for ever")
        torch.cuda.current_stream = lambda index: types.SimpleNamespace(
            query=lambda: waited.append((index, is_capturing)) or True
        )
        torch.autograd.profiler._supported_activities = lambda: {torch.autograd.ProfilerActivity.CUDA}

        with xplainer.Profiler("logs", steps=1):
            with xplainer.step(0):
                is_capturing = True
            with xplainer.step(1):
                until = time.monotonic() + 1.5
                while time.monotonic() < until:
                    pass
                assert waited == []
                is_capturing = False
            with xplainer.step(2):
                assert waited == [(1, False)]
    """
    jobs.run(job, envs=("pytorch",))


@pytest.mark.long
def test_a_window_does_not_end_under_compiled_code_or_a_backward_pass(jobs, xplainer):
    job = """
        import time, torch
        import xplainer

        def spin(*_):
            until = time.monotonic() + 0.5
            while time.monotonic() < until:
                assert torch.autograd._profiler_enabled()

        x = torch.ones(2, requires_grad=True)
        x.register_hook(spin)
        compiled = torch.compile(lambda x: torch.compiler.disable(spin)() or x + 1, backend="eager")
        with torch.profiler.profile():
            compiled(x)
        for work in lambda: x.sum().backward(), lambda: compiled(x):
            with xplainer.Profiler("logs", window=0.2):
                work()
                while torch.autograd._profiler_enabled():
                    pass
    """
    assert "cannot" not in jobs.run(job, envs=("pytorch",)).stderr


@pytest.mark.long
def test_the_declared_layout_is_pytorchs(tmp_path):
    source = """
        #include <sstream>
        #define private public
        #include <ATen/record_function.h>
        #include "collectors/python/torch_abi.h"
        using Theirs = at::RecordFunctionCallback;
        #define SAME(ours, theirs) static_assert(offsetof(xp_torch_callback, ours) == offsetof(Theirs, theirs))
        SAME(start, start_);
        SAME(end, end_);
        SAME(sampling_probability, sampling_prob_);
        SAME(scopes, scopes_);
        SAME(zeros, needs_inputs_);
        static_assert(std::is_trivially_copyable_v<Theirs> && sizeof(Theirs) <= sizeof(xp_torch_callback));
    """
    (tmp_path / "layout.cpp").write_text(textwrap.dedent(source))
    include = env_prefix("pytorch") / "include"
    subprocess.run(
        ["c++", "-std=c++20", "-fsyntax-only", f"-I{include}", f"-I{ROOT}", tmp_path / "layout.cpp"], check=True
    )


@pytest.mark.long
def test_an_op_that_outlives_its_window_is_ended_with_it(jobs, xplainer):
    """PyTorch would else write its end into the memory of that window, which the job may have been given since."""
    job = """
        import gc, torch
        import xplainer

        def restart():
            with xplainer.Profiler("inner"):
                pass
            return list(map(bytearray, range(1 << 10, 1 << 17, 1 << 7)))

        class Restarting(torch.utils._python_dispatch.TorchDispatchMode):
            def __torch_dispatch__(self, function, types, args=(), kwargs=None):
                blocks.extend(restart())
                return function(*args)

        x = torch.ones(2)
        with xplainer.Profiler("logs", window=600, steps=100):  # on a busy machine, the defaults would end it early
            for _ in range(4):
                with torch._C._profiler._RecordFunctionFast("fast"), torch.profiler.record_function("plain"):
                    gc.freeze()
                    blocks = restart()
                assert not any(block.strip(b"\\0") for block in blocks)
                with Restarting():
                    x.neg()
                assert not any(block.strip(b"\\0") for block in blocks)
    """
    jobs.run(job, envs=("pytorch",))
    sql = "select name, count(*) from events where name in ('fast', 'plain') group by 1"
    assert xplainer.tuples(jobs.logs, sql) == [("fast", 4), ("plain", 4)]


def test_the_jobs_exceptions_reach_it_and_ours_do_not(jobs):
    job = """
        import os, resource, signal, time, jax
        import xplainer
        from xplainer._job.frameworks import xla

        def interrupt(kind, work):
            # The signal comes while a stop waits for queued work.
            def handler(*_):
                raise kind
            signal.signal(signal.SIGALRM, handler)
            xla.Jax.drain, drain = lambda _: signal.raise_signal(signal.SIGALRM), xla.Jax.drain
            try:
                work()
            except kind:
                assert not jax._src.lib._profiler.TraceMe.is_enabled()
            else:
                raise AssertionError(kind)
            finally:
                xla.Jax.drain = drain

        def train(**options):
            with xplainer.Profiler("logs", **options):
                for number in range(2):
                    with xplainer.step(number):
                        x + 1

        x = jax.numpy.ones(2) + 1
        for kind in KeyboardInterrupt, SystemExit, TimeoutError:
            interrupt(kind, train)
            interrupt(kind, lambda: train(steps=1))

        with xplainer.Profiler("logs"):
            limits = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
            with xplainer.step(0):
                pass
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)

            if not (child := os.fork()):
                os._exit(jax._src.lib._profiler.TraceMe.is_enabled())
            assert os.waitpid(child, 0)[1] == 0

        with xplainer.Profiler("logs"):
            xla.Jax.drain = lambda _: time.sleep(600)
            os._exit(3)
    """
    assert "Exception ignored" not in jobs.run(job, envs=("jax",), status=3).stderr


def test_only_pythons_own_waits_are_interrupted(jobs):
    job = """
        import ctypes, time, torch
        import xplainer

        with xplainer.Profiler("logs", window=0.2):
            time.sleep(0.01)
            assert ctypes.CDLL(None).poll(None, 0, 1500) == 0
    """
    jobs.run(job, envs=("pytorch",))
