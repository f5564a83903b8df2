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
