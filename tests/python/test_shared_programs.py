"""The unmarked scripts in the shared folder get the answers that its README gives, live."""

import statistics

import pytest

from support.scripts import capture
from support.shared import SHARED

PROGRAMS = SHARED / "programs"
pytestmark = [
    pytest.mark.long,
    pytest.mark.alone,
    pytest.mark.skipif(not PROGRAMS.exists(), reason=f"there is no {PROGRAMS}"),
]

# Words of the first advice.
ANSWERS = {
    "tf_retrace": ["`train_step`", "`weight` changed"],
    "jax_dynamic_shapes": ["`train_step`", "`x` changed"],
    "tok_collate": ["wait for data", "Tokenise once"],
    "workers_restart": ["restarts its workers each epoch", "persistent_workers"],
    "callback_wait": ["sleeps every step"],
    "ckpt_every_step": ["`torch.save`", "writes a file every step"],
    "periodic_eval": ["evaluates the model every 10 steps"],
    "noncontig": ["layout"],
    "naive_attention": ["scaled_dot_product_attention"],
    "float64": ["float32"],
    "no_kv_cache": ["use_cache=True"],
    "batch_small": ["the weights and the update dominate"],
    "leak_losses": ["MiB a step", "runs out after"],
}
HEALTHY = [f"healthy_{kind}" for kind in ("flax", "hf_trainer", "keras_jax", "keras_tf", "plain")]


def run(xplainer, folder, name, *args):
    script = PROGRAMS / f"{name}.py"
    env = (
        "flax" if "jax" in name or "flax" in name else "transformers" if "torch" in script.read_text() else "tensorflow"
    )
    return capture(xplainer, folder, script, *args, env=env, KERAS_BACKEND="jax" if env == "flax" else "tensorflow")


def check_steps(found):
    """The script's own clock also counts the profiler's pauses and its window, so its median is held to ours only over
    the steps that ran outside that."""
    own, steps = found.step_times_ms(), found.table("steps")
    assert abs(found.summary["step_count"] - len(own)) <= 1
    # A pause between two steps is in either one, by the script's clock.
    paused = {row["step"] - back for row in steps if row["gap_us"] for back in (0, 1)}
    aligned = zip(own[::-1], steps[::-1], strict=False)
    pairs = [
        (ms, row["duration_us"] / 1e3) for ms, row in aligned if row["outside_window"] and row["step"] not in paused
    ]
    theirs, ours = map(statistics.median, zip(*pairs, strict=True))
    assert ours == pytest.approx(theirs, rel=0.05)


@pytest.mark.parametrize("name", ANSWERS)
def test_a_fault_gets_its_line_and_its_twin_does_not(xplainer, tmp_path, name):
    fault, twin = (run(xplainer, tmp_path / mode, name, mode) for mode in ("fault", "fixed"))
    first = fault.advice[0]
    text = " ".join(first[part] for part in ("title", "evidence", "fix"))
    assert [first["source"]] == fault.marked()
    assert [word for word in ANSWERS[name] if word not in text] == [], text
    assert (first["rule"], first["source"]) not in [(row["rule"], row["source"]) for row in twin.advice]
    check_steps(fault)
    if name == "batch_small":
        assert xplainer.output("diff", fault.logs, twin.logs).startswith("Faster for each sample")


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_loop_gets_its_steps_and_no_large_advice(xplainer, tmp_path, name):
    found = run(xplainer, tmp_path, name)
    assert found.summary["bottleneck"] == "compute"
    assert [row["title"] for row in found.advice if (row["saving_percent"] or 0) > 20] == []
    check_steps(found)


def test_late_stalls_are_found(xplainer, tmp_path):
    found = run(xplainer, tmp_path, "late_stalls")
    row = found.table("slow_steps")[0]
    assert (row["what"], row["count"], row["period"], row["source"][-3:]) == ("sleeps", 2, 100, ":10")
    assert row["time_percent"] == pytest.approx(200 / float(found.stdout.split()[2]), abs=10)
    assert found.summary["bottleneck"] == "host"


def test_a_slow_start_does_not_use_the_window_up(xplainer, tmp_path):
    found = run(xplainer, tmp_path, "slow_start")
    assert (found.summary["step_count"], found.summary["bottleneck"]) == (50, "compute")
    assert "aten::uniform_" not in [row["name"] for row in found.table("ops")]


def test_the_quick_start_has_eight_batches_of_which_two_trace(xplainer, jobs):
    jobs.run(PROGRAMS / "quick_start.py", "profile", jobs.logs, envs=("tensorflow",))
    steps = xplainer.table(jobs.logs, "steps")
    assert [row["compile_us"] > 0 for row in steps] == [True, False, False, True, False, False, False, False]
    advice = " ".join(row["evidence"] + row["fix"] for row in xplainer.table(jobs.logs, "advice"))
    assert "number 4 of 8" in advice
    assert "10,20" not in advice
