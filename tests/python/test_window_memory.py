"""Windows end by their size, whatever the job does."""

import json
import textwrap

import pytest

from support.checkout import env_python

# Each defines work(), which runs small eager ops for a few milliseconds at most.
EAGER = {
    "pytorch": """
        import torch
        model, x = torch.nn.Sequential(*[torch.nn.Linear(32, 32) for _ in range(20)]), torch.ones(4, 32)
        def work(): model(x).sum().backward()
    """,
    "pytorch lists": """
        import torch
        parts = [torch.ones(2, 2) for _ in range(300)]
        def work(): torch.cat(parts)
    """,
    "pytorch chain": """
        import torch
        weight = torch.ones(4, requires_grad=True)
        def work(length=[1]):
            state = torch.ones(4)
            for _ in range(length[0]):
                state = torch.tanh(state * weight)
            state.sum().backward()
            length[0] = 15_000
    """,
    "jax": """
        import jax
        x, w = jax.numpy.ones((4, 32)), jax.numpy.ones((32, 32))
        def work(): jax.numpy.tanh(x @ w + 1).block_until_ready()
    """,
    "tensorflow": """
        import tensorflow as tf
        x, w = tf.ones((4, 32)), tf.ones((32, 32))
        def work(): tf.tanh(x @ w + 1)
    """,
}

# The cap is on the memory that the process may write to, and ends a job that takes more.
CAPPED_LOOP = """
        import json, resource, sys, threading, time
        def status(name):
            return next(int(line.split()[1]) << 10 for line in open("/proc/self/status") if line.startswith(name))
        def loop():
            until = time.process_time() + float(sys.argv[1])
            while time.process_time() < until:
                work()
        work()
        before = status("VmRSS")
        resource.setrlimit(resource.RLIMIT_DATA, (status("VmData") + 500 * 2**20, -1))
        if sys.argv[2] == "main":
            loop()
        else:
            (thread := threading.Thread(target=loop)).start()
            thread.join()
        import atexit
        atexit._run_exitfuncs()  # saves a window that is still open
        open(sys.argv[3], "w").write(json.dumps([before, status("VmHWM")]))
"""


def peaks(jobs, xplainer, env: str, seconds: float, thread: str) -> tuple[int, int]:
    """Without and with a default capture. The plain job does not grow, so one turn of it is enough."""
    job, result = jobs.folder / "job.py", jobs.folder / "result.json"
    job.write_text(textwrap.dedent(EAGER[env] + CAPPED_LOOP))
    env = env.split()[0]
    jobs.run(job, 0, thread, result, envs=(env,))
    plain, _ = json.loads(result.read_text())
    xplainer.output("capture", "--logdir", jobs.logs, "--", env_python(env), job, seconds, thread, result)
    return plain, json.loads(result.read_text())[1]


def warnings(xplainer, logdir) -> str:
    return "\n".join(row["message"] for row in xplainer.table(logdir, "problems"))


def long(*values):
    return pytest.param(*values, marks=pytest.mark.long)


@pytest.mark.parametrize(
    ("env", "seconds", "thread"),
    [
        long("pytorch", 3, "main"),
        ("jax", 4, "main"),
        *(long(env, seconds, "main") for env in EAGER for seconds in (1, 60)),
        *(long(env, 6, "worker") for env in EAGER),
    ],
)
def test_a_default_capture_of_an_eager_loop_adds_at_most_300_mb(jobs, xplainer, env, seconds, thread, record_property):
    plain, captured = peaks(jobs, xplainer, env, seconds, thread)
    record_property("added_mb", (captured - plain) // 10**6)
    assert captured - plain <= 300e6
    ((events,),) = xplainer.tuples(jobs.logs, "select count(*) from events")
    assert events > 1000


@pytest.mark.long
def test_one_endless_compiled_call_is_bounded_too(jobs, xplainer):
    job = """
        import jax
        import xplainer

        def status(name):
            return next(int(line.split()[1]) << 10 for line in open("/proc/self/status") if line.startswith(name))

        def body(i, x):
            return jax.numpy.sort(x @ x / 32, axis=0)

        run = jax.jit(lambda count, x: jax.lax.fori_loop(0, count, body, x))
        run(1, x := jax.numpy.ones((32, 32))).block_until_ready()
        before = status("VmRSS")
        with xplainer.Profiler("logs", window=600):
            run(200_000, x).block_until_ready()
        print(status("VmHWM") - before)
    """
    assert int(jobs.run(job, envs=("jax",)).stdout) <= 300e6
    assert "window_mb" in warnings(xplainer, jobs.logs)


# PyTorch's clock can be some microseconds from ours, so these jobs keep their ops from the very ends of a step.
SIZED_STEPS = """
    import time
    import torch
    import xplainer

    x = torch.ones(2)

    def train(name, ops_by_step, before=0, **options):
        with xplainer.Profiler(name, window_mb=5, **options):  # room for 1,009 ops
            for _ in range(before):
                x.neg_()
            for number, ops in enumerate(ops_by_step):
                with xplainer.step(number):
                    time.sleep(2e-4)
                    for _ in range(ops):
                        x.exp2_()
                    time.sleep(2e-4)

    train("default", [200] * 9)
    train("asked", [200] * 9, steps=8)
    train("few", [700] * 5)
    train("large_start", [100] * 3, before=2000)
    train("large_first", [2000, 100, 100])

    weight = torch.ones(2, requires_grad=True)
    optimizer = torch.optim.SGD([weight], lr=0.1)
    with xplainer.Profiler("annotated", steps=1, every=1), torch.profiler.record_function("epoch"):
        for _ in range(3):
            optimizer.step()
"""


def test_windows_end_between_steps_where_they_can(jobs, xplainer):
    jobs.run(SIZED_STEPS, envs=("pytorch",))

    def counts(name):
        sql = "select step, count(*) from events where name = 'aten::exp2_' group by 1"
        return dict(xplainer.tuples(jobs.folder / name, sql))

    def whole_steps(name):
        return [step["step"] for step in xplainer.table(jobs.folder / name, "steps") if not step["outside_window"]]

    assert counts("default") == dict.fromkeys(range(5), 200)
    assert "after 5 steps, since more would take over 5 MiB" in warnings(xplainer, jobs.folder / "default")
    assert counts("asked") == dict.fromkeys(range(8), 200)
    assert warnings(xplainer, jobs.folder / "asked") == ""
    assert counts("few") == dict.fromkeys(range(3), 700)
    assert counts("large_start") == dict.fromkeys(range(3), 100)
    assert "before any step had begun" in warnings(xplainer, jobs.folder / "large_start")
    assert counts("large_first") == {0: 1009, 1: 100, 2: 100}
    assert whole_steps("large_first") == [1, 2]
    assert "within a step" in warnings(xplainer, jobs.folder / "large_first")
    assert xplainer.tuples(jobs.folder / "annotated", "select count(*) from events where name = 'epoch'") == [(1,)]


def test_a_quick_step_at_either_end_is_kept_for_its_ops(jobs, xplainer):
    job = """
        import time
        import torch
        import xplainer

        x = torch.ones(2)
        with xplainer.Profiler("logs"):
            for number, seconds in enumerate([2e-4, 0.1, 0.1, 2e-4]):
                with xplainer.step(number):
                    time.sleep(seconds)
                    for _ in range(10):
                        x.exp2_()
                    time.sleep(seconds)
    """
    jobs.run(job, envs=("pytorch",))
    sql = "select step, count(*) from events where name = 'aten::exp2_' group by 1"
    assert dict(xplainer.tuples(jobs.logs, sql)) == dict.fromkeys(range(4), 10)


def test_the_jobs_own_growth_does_not_end_a_window(jobs, xplainer):
    job = """
        import jax
        import xplainer

        multiply, x, kept = jax.jit(lambda x: x @ x), jax.numpy.ones((64, 64)), []
        multiply(x).block_until_ready()
        with xplainer.Profiler("logs", window_mb=20):
            for number in range(8):
                with xplainer.step(number):
                    kept.append([str(i) for i in range(200_000)])
                    multiply(x).block_until_ready()
    """
    jobs.run(job, envs=("jax",))
    sql = "select distinct step from events where name glob 'dot*' or name glob 'ynn_fusion*' order by 1"
    assert xplainer.tuples(jobs.logs, sql) == [(step,) for step in range(8)]
    assert warnings(xplainer, jobs.logs) == ""
    assert not any(step["outside_window"] for step in xplainer.table(jobs.logs, "steps"))
