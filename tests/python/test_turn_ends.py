"""A PyTorch step is the whole turn of the user's loop that holds its update."""

import pytest

from support.scripts import capture

PRELUDE = """
import time, torch
weight = torch.ones(4, requires_grad=True)
optimizer = torch.optim.SGD([weight], 0.1)
def update():
    time.sleep(0.01)
    weight.sum().backward()
    optimizer.step()
def after(number):
    time.sleep(0.5 * (number in (2, 7)))
"""
# Each makes eight updates.
LOOPS = {
    "for": "for i in range(8):\n update()\n after(i)",
    "while": "i = 0\nwhile i < 8:\n update()\n after(i)\n i += 1",
    "epochs": "for ep in range(2):\n for i in range(4):\n  update()\n  for _ in range(3): pass\n  after(4 * ep + i)",
    "accumulation": "for i in range(16):\n if i % 2 == 0: continue\n update()\n after(i // 2)",
    "two loops": "for i in range(4):\n update()\n after(i)\nfor i in range(4, 8):\n update()\n after(i)",
}


def slow_and_all(xplainer, tmp_path, loop):
    steps = capture(xplainer, tmp_path, PRELUDE + loop, env="pytorch").table("steps")
    return [row["step"] for row in steps if row["duration_us"] >= 500e3], [row["step"] for row in steps]


@pytest.mark.parametrize(
    "name", [name if name == "epochs" else pytest.param(name, marks=pytest.mark.long) for name in LOOPS]
)
def test_what_follows_the_update_is_in_its_step(xplainer, tmp_path, name):
    slow, numbers = slow_and_all(xplainer, tmp_path, LOOPS[name])
    assert numbers == list(range(8))
    assert 2 in slow and 3 not in slow
    assert 7 in slow or name == "while"  # whose last turn does not jump back


@pytest.mark.parametrize(
    "loop",
    [
        "for epoch in range(2):\n for i in range(9):\n  update()\n  if i == 3: break",
        pytest.param("for i in range(4):\n update()\n update()", marks=pytest.mark.long),
    ],
)
def test_a_turn_whose_end_is_not_seen_keeps_its_steps(xplainer, tmp_path, loop):
    assert slow_and_all(xplainer, tmp_path, loop)[1] == list(range(8))


# Each makes 600 updates, most of them after the window, where the extension records the steps by itself.
LONG_LOOPS = {
    "for": "for i in range(600):\n update()\n after(i)",
    "accumulation": "for i in range(1800):\n if i % 3: continue\n update()\n after(i // 3)",
    "two loops": "for i in range(300):\n update()\n after(i)\nfor i in range(300, 600):\n update()\n after(i)",
    "break": "for ep in range(4):\n for i in range(999):\n  update()\n  if i == 149: break\n  after(150 * ep + i)",
    "two updates": "for i in range(599):\n update()\n if i == 500: update()\n after(i)",
    "threads": "def fit(first):\n for i in range(first, first + 200):\n  update()\n  after(i)\n"
    "fit(0)\nworker = threading.Thread(target=fit, args=[200])\nworker.start()\nworker.join()\nfit(400)",
    "a rival": "for i in range(600):\n update()\n for _ in range(3 * (i > 50)): rival.step()\n after(i)",
}


def test_a_long_loop_keeps_each_step_and_its_time(jobs, xplainer):
    job = f"""
        import threading, time, torch, xplainer
        weight = torch.ones(4, requires_grad=True)
        def update(): time.sleep(2e-4); optimizer.step()
        def after(number): time.sleep(0.1 * (number in (100, 400)))
        for name, loop in {LONG_LOOPS}.items():
            optimizer, rival = torch.optim.SGD([weight], 0.1), torch.optim.SGD([weight], 0.1)
            open(f"{{name}}.py", "w").write(loop)
            with xplainer.Profiler(name, steps=2):
                exec(compile(loop, f"{{name}}.py", "exec"))
    """
    jobs.run(job, envs=("pytorch",))
    for name in LONG_LOOPS:
        steps = xplainer.table(jobs.folder / name, "steps")
        assert [row["step"] - steps[0]["step"] for row in steps] == list(range(600)), name
        assert steps[100]["duration_us"] >= 100e3 <= steps[400]["duration_us"], name
        marks = "select count(distinct name), count(*) from steps"
        assert xplainer.tuples(jobs.folder / name, marks) == [(600, 600)], name


def test_a_capture_that_begins_in_a_long_loop_gets_its_ops(jobs, xplainer):
    job = """
        import torch, xplainer
        weight = torch.ones(4, requires_grad=True)
        optimizer, later = torch.optim.SGD([weight], 0.1), xplainer.Profiler("later", skip=2, steps=3)
        with xplainer.Profiler("first", steps=2):
            for i in range(100):
                torch.ones(2).exp2_()
                optimizer.step()
                if i == 50: later.start()
            later.stop()
    """
    jobs.run(job, envs=("pytorch",))
    assert xplainer.tuples(jobs.folder / "later", "select count(*) from events where name = 'aten::exp2_'") == [(3,)]
