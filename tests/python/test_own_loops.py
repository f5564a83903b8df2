"""The steps of programs that mark none, under a plain capture."""

import pytest

from support.scripts import capture

PRELUDE = """
import time
def work(ms=2): time.sleep(ms / 1000)
"""
# Each has 24 steps, which are the turns of the marked loop.
NESTS = {
    "flat": "for i in range(24):  # LOOP\n    work()",
    "epochs": "for epoch in range(4):\n    for i in range(6):  # LOOP\n        work()",
    "unnamed epochs": "for a in range(4):\n    for b in range(6):  # LOOP\n        work()",
    "only epochs": "for epoch in range(24):  # LOOP\n    work()",
    "layers": "for i in range(24):  # LOOP\n    for layer in range(5):\n        work()",
    "samples in a step": "for step in range(24):  # LOOP\n    for i in range(5):\n        work()",
    "parts of each item": "for a in [0] * 24:  # LOOP\n    [work() for b in range(30)]",
    "many calls of a loop": "def go():\n    for b in range(3):\n        work()\nfor a in range(24):  # LOOP\n    go()",
    "inputs and labels": "for a in [0] * 12:\n    for x, y in [(0, 0)] * 2:  # LOOP\n        work()",
    "a call before": "def log():\n    for b in range(30):\n        work(1)\nlog()\n"
    "for step in range(24):  # LOOP\n    log()",
    "evaluation in each": "def evaluate(loader):\n    for x in loader:\n        work()\n"
    "for step in range(24):  # LOOP\n    evaluate(range(5))",
    "a small inner loop": "for a in range(24):  # LOOP\n    work(30)\n    for b in range(3):\n        work(1)",
    "a function": "def fit(loader):\n    for x in loader:  # LOOP\n        work()\n"
    "for _ in range(3):\n    fit(range(8))",
    "a generator": "def data():\n    for i in range(24):\n        yield i\nfor x in data():  # LOOP\n    work()",
    "a shorter loop first": "for row in range(5):\n    work(1)\nfor i in range(24):  # LOOP\n    work(8)",
    "continue": "for i in range(24):  # LOOP\n    work()\n    if i % 2:\n        continue\n    work()",
    "except": "for i in range(24):  # LOOP\n    try:\n        work()\n        1 / 0\n"
    "    except Exception:\n        pass\n    work()",
    "while": "i = 0\nwhile True:  # LOOP\n    if i == 24:\n        break\n    work()\n    i += 1",
    "a comprehension": "results = [work() for x in range(24)]  # LOOP",
    "a hot inner loop": "for i in range(24):  # LOOP\n    total = 0\n    for n in range(50_000):\n        total += n",
    "a watcher": "import threading\ndef watch():\n    while True:\n        work(1)\n"
    "threading.Thread(target=watch, daemon=True).start()\nfor i in range(24):  # LOOP\n    work()",
}


@pytest.mark.parametrize("env", [None, *(pytest.param(f"python3.{n}", marks=pytest.mark.long) for n in (13, 14, 15))])
@pytest.mark.parametrize("nest", NESTS)
def test_the_loop_with_the_steps_is_chosen(xplainer, tmp_path, nest, env):
    run = capture(xplainer, tmp_path, PRELUDE + NESTS[nest], env=env)
    facts = {row["key"]: row["value"] for row in run.table("environment")}
    assert (run.summary["step_count"], facts["steps are the turns of"]) == (24, *run.marked("# LOOP"))


@pytest.mark.parametrize(
    "loop",
    [
        "for i in range(600):\n    turn(i)",
        "for i in range(600):\n    turn(i)\n    if i % 7 == 0:\n        continue\n    work(0)",
        "for epoch in range(12):\n    for i in range(50):\n        turn(50 * epoch + i)",
        "def fit(count):\n    for i in range(count):\n        turn(i)\nfit(600)\nfit(30)",
    ],
    ids=["flat", "continue", "epochs", "called again"],
)
def test_a_long_loop_keeps_each_turn_and_its_time(xplainer, tmp_path, loop):
    script = f"{PRELUDE}def turn(i): work(50 if i in (130, 530) else 0.5)\n{loop}"
    run = capture(xplainer, tmp_path, script)
    lengths = [row["duration_us"] for row in run.table("steps")]
    assert len(lengths) == (630 if "fit(" in loop else 600)
    assert lengths[130] >= 50e3 <= lengths[530]


def test_a_profiler_finds_the_loop_of_a_frame_that_runs_already(jobs, xplainer):
    script = """
        import time, xplainer
        def train(logdir):
            with xplainer.Profiler(logdir):
                for i in range(10):
                    time.sleep(0.003)
        train("first")
        train("second")
    """
    jobs.run(script)
    assert [xplainer.table(jobs.folder / name, "summary")[0]["step_count"] for name in ("first", "second")] == [10, 10]


def test_loading_is_start_up_and_the_window_comes_after_warm_up(xplainer, tmp_path):
    script = """
        import time, torch
        class Net(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.body = torch.nn.Sequential(torch.nn.Linear(256, 384), torch.nn.ReLU())
            def forward(self, x):
                return self.body(x)  # BODY
        model = Net()
        rows = []
        for row in range(30):
            rows.append(torch.randn(16, 256))
            time.sleep(0.001)
        x = torch.cat(rows)
        time.sleep(1.5)
        for step in range(40):
            time.sleep(0.3 * (step == 0))
            model(x).sum().backward()
            with torch.no_grad():
                for weight in model.parameters():
                    weight -= 1e-9 * weight.grad
    """
    run = capture(xplainer, tmp_path, script, env="pytorch", XPLAINER_WINDOW="1")
    steps = run.table("steps")
    recorded = [row["step"] for row in steps if not row["outside_window"]]
    assert (len(steps), steps[0]["warm_up"]) == (40, True)
    assert 3 <= len(recorded) <= 5
    assert recorded == list(range(recorded[0], recorded[-1] + 1))
    assert recorded[0] >= 2
    assert {row["phase"]: row["total_us"] for row in run.table("phases")}["start_up"] > 1.5e6
    assert "stopped being recorded" not in run.stderr
    assert "unknown size" not in run.stderr
    assert "The step time is from the" in run.summary["verdict"]

    parts = "select distinct file || ':' || line, layer, pass from line_parts where name in ('aten::addmm', 'aten::mm')"
    (line,) = run.marked("# BODY")
    assert sorted(xplainer.tuples(run.logs, parts)) == [
        (line, "Net/body/0", "backward"),
        (line, "Net/body/0", "forward"),
    ]
    assert (480 * 384 * 4, "aten::addmm") in xplainer.tuples(run.logs, "select size_bytes, op from tensors")


def test_a_job_too_short_for_a_window_keeps_its_ops(xplainer, tmp_path):
    run = capture(
        xplainer,
        tmp_path,
        "import torch\nfor i in range(2):\n    torch.ones(64, 64) @ torch.ones(64, 64)",
        env="pytorch",
    )
    assert xplainer.tuples(run.logs, "select count(*) from events where name = 'aten::mm'") == [(2,)]


@pytest.mark.long
@pytest.mark.parametrize(
    ("env", "setup", "product"),
    [
        ("pytorch", "import torch; x = torch.ones(64, 64)", "aten::mm"),
        ("tensorflow", "import tensorflow as tf; x = tf.ones((64, 64))", "EagerLocalExecute: MatMul"),
    ],
)
def test_a_loop_that_ends_as_it_proves_steady_keeps_its_ops(xplainer, tmp_path, env, setup, product):
    script = f"{PRELUDE}{setup}\nx @ x\nfor i in range(2):\n    work(20)\n    x @ x\nx + x"
    run = capture(xplainer, tmp_path, script, env=env)
    sql = f"select step is not null, count(*) from events where name = '{product}' group by 1"
    assert xplainer.tuples(run.logs, sql) == [(0, 1), (1, 2)]


KERAS = """
    import keras, numpy as np
    class Mixer(keras.layers.Layer):
        def build(self, shape):
            self.weight = self.add_weight(shape=(shape[-1], 512))
        def call(self, x):  # CALL
            return keras.ops.matmul(x, self.weight)  # CALL
    model = keras.Sequential([keras.Input((512,)), Mixer(name="mixer"), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    x = np.ones((128 * 12, 512), "float32")
    model.fit(x, x[:, 0], batch_size=128, epochs=2, verbose=0)
"""


@pytest.mark.parametrize(
    ("backend", "env"), [("tensorflow", "tensorflow"), pytest.param("jax", "flax", marks=pytest.mark.long)]
)
def test_a_compiled_op_leads_to_its_layers_call(xplainer, tmp_path, backend, env):
    run = capture(xplainer, tmp_path, KERAS, env=env, KERAS_BACKEND=backend)
    sql = "select file || ':' || line, pass from line_parts "
    sql += "where layer glob '*mixer*' and flops is not 0 and time_us > 50"
    parts = xplainer.tuples(run.logs, sql)
    assert run.summary["step_count"] == 24
    assert {"forward", "backward"} <= {kind for line, kind in parts if line in run.marked("# CALL")}


@pytest.mark.long
def test_lightning_and_generate_have_steps(xplainer, tmp_path):
    lightning = """
        import lightning, torch
        class Model(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.layer = torch.nn.Linear(512, 512)
            def training_step(self, batch): return self.layer(batch).square().mean()
            def configure_optimizers(self): return torch.optim.SGD(self.parameters(), 0.01)
        trainer = lightning.Trainer(max_epochs=2, logger=False, enable_checkpointing=False, enable_progress_bar=False)
        trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(1500, 512), 100))
    """
    assert capture(xplainer, tmp_path / "lightning", lightning, env="transformers").summary["step_count"] in (29, 30)
    generate = """
        import torch, transformers
        config = transformers.GPT2Config(vocab_size=100, n_embd=64, n_layer=1, n_head=2, eos_token_id=None)
        model = transformers.GPT2LMHeadModel(config).eval()
        for _ in range(3):
            model.generate(torch.ones(1, 8, dtype=torch.long), max_new_tokens=10, pad_token_id=0)
    """
    phases = [
        row["phase"] for row in capture(xplainer, tmp_path / "generate", generate, env="transformers").table("steps")
    ]
    assert phases == 3 * (["prefill"] + 9 * ["decode"])
    many = capture(xplainer, tmp_path / "requests", generate.replace("range(3)", "range(20)"), env="transformers")
    assert many.summary["step_count"] == 20
