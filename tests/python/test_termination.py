"""A job that is ended by a signal keeps its ops, or says that it has lost them."""

import os
import signal
import subprocess
import textwrap
import time

import pytest

from support.checkout import env_python

PRELUDES = {
    "pytorch": """
        import torch
        annotate, x = torch.profiler.record_function, torch.ones(8, 8)
        def work(): x @ x
    """,
    "jax": """
        import jax
        annotate, x = jax.profiler.TraceAnnotation, jax.numpy.ones((8, 8))
        def work(): (x @ x).block_until_ready()
    """,
    "tensorflow": """
        import tensorflow as tf
        annotate, x = tf.profiler.experimental.Trace, tf.ones((8, 8))
        def work(): x @ x
    """,
}
JOB = """
        import ctypes, os, time
        with annotate("before the signal"):
            work()
        print(os.getpid(), flush=True)
        {ending}
"""
ENDINGS = {
    "working": "while True: work(), time.sleep(0.01)",
    "sleeping": "time.sleep(600)",
    "hung in C": "[*map(ctypes.CDLL(None).pthread_mutex_lock, [ctypes.create_string_buffer(64)] * 2)]",
}


def end_by(jobs, program, env: str, ending: str, number: int) -> int:
    job = textwrap.dedent(PRELUDES[env] + JOB.format(ending=ending))
    command = [program, "capture", "--logdir", jobs.logs, "--window", "600", "--", env_python(env), "-c", job]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as capture:
        pid = int(capture.stdout.readline())
        if number == signal.SIGTERM:
            os.killpg(capture.pid, number)  # as Slurm and `timeout` do, so that the job gets it twice
        else:
            while not any(b"unsaved_window" in file.read_bytes() for file in jobs.files(pattern="*.partial")):
                time.sleep(0.05)
            os.kill(pid, number)
        return capture.wait(timeout=60)


@pytest.mark.parametrize(
    ("env", "ending"),
    [
        pytest.param(
            env, ending, marks=() if (env, ending) == ("pytorch", "working") or env == "jax" else pytest.mark.long
        )
        for env in PRELUDES
        for ending in ENDINGS
    ],
)
def test_sigterm_saves_the_open_window_and_still_ends_the_job(jobs, xplainer, program, env, ending):
    assert end_by(jobs, program, env, ENDINGS[ending], signal.SIGTERM) == 128 + signal.SIGTERM
    assert xplainer.tuples(jobs.logs, "select count(*) from events where name = 'before the signal'") == [(1,)]
    assert xplainer.table(jobs.logs, "problems") == []


def test_a_handler_that_sends_the_signal_again_keeps_the_window(jobs, xplainer):
    job = """
        import os, signal
        import xplainer

        def checkpoint(number, frame):
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)
            print("it went on")

        signal.signal(signal.SIGTERM, checkpoint)
        with xplainer.Profiler("logs"):
            with annotate("before the signal"):
                work()
            signal.raise_signal(signal.SIGTERM)
    """
    assert jobs.run(PRELUDES["pytorch"] + job, envs=("pytorch",), status=-signal.SIGTERM).stdout == ""
    assert xplainer.tuples(jobs.logs, "select count(*) from events where name = 'before the signal'") == [(1,)]


def test_a_killed_job_says_that_its_ops_are_missing(jobs, xplainer, program):
    assert end_by(jobs, program, "jax", ENDINGS["sleeping"], signal.SIGKILL) == 128 + signal.SIGKILL
    assert ["latest ops are missing" in row["message"] for row in xplainer.table(jobs.logs, "problems")] == [True]


@pytest.mark.parametrize(
    ("handling", "status"),
    [
        ("pass", -signal.SIGTERM),
        ("signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))", 7),
        ("signal.signal(signal.SIGTERM, signal.SIG_IGN)", 0),
    ],
)
def test_the_job_ends_as_it_would_have(jobs, handling, status):
    job = f"""
        import os, signal, sys
        import xplainer

        xplainer.Profiler("logs").start()
        assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
        {handling}
        with xplainer.span("last"):
            pass
        os.kill(os.getpid(), signal.SIGTERM)
    """
    jobs.run(job, status=status)
    assert [file.suffix for file in jobs.files()] == [".pb"]


def test_a_flight_recording_outlives_sigterm_beside_another_capture(jobs, xplainer):
    job = """
        import os, signal, time
        import xplainer

        with xplainer.Profiler("flight", flight=60), xplainer.Profiler("logs"):
            with xplainer.span("last"):
                pass
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(60)
    """
    jobs.run(job, status=-signal.SIGTERM)
    assert xplainer.tuples(jobs.folder / "flight", "select name from events") == [("last",)]
