"""The advice on scripts with one ordinary fault each, captured live. Each fault is large, so a busy machine will do."""

import pytest

from support.scripts import capture

TORCH = """
import gc, time, numpy as np, torch
from torch import nn
from torch.utils.data import DataLoader
torch.set_num_threads(1)
model = nn.Sequential(nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 8))
optimizer = torch.optim.SGD(model.parameters(), 0.001)
x = torch.ones(128, 256)
def update(loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
def train(): update(model(x).square().mean())
"""
JAX = """
import jax, jax.numpy as jnp, numpy as np
weights = [jnp.ones((32, 32)) for _ in range(40)]
def loss(weights, x): return sum((x @ weight).sum() for weight in weights[:2])
"""
TENSORFLOW = """
import keras, numpy as np, tensorflow as tf, time
model = keras.Sequential([keras.Input((16,)), *(keras.layers.Dense(16) for _ in range(6))])
x = np.ones((640, 16), "float32")
"""
PRELUDES = {"pytorch": TORCH, "jax": JAX, "tensorflow": TENSORFLOW}

# The environment, the rule, words of the advice, and the script after its prelude.
FAULTS = {
    "a checkpoint in each step": ("pytorch", "checkpoints", ["`torch.save` at train", "writes a file every step"], """
state = torch.ones(8_000_000)
for step in range(20):
    train()
    torch.save(state, "last.pt")  # CAUSE
"""),
    "evaluation now and then": ("pytorch", "evaluation", ["every 6 steps", "Steps 4, 10, 16 and 22", "less often"], """
@torch.no_grad()
def evaluate(): return [model(x) for _ in range(100)]
x = torch.ones(1024, 256)  # so that a step outlasts the time between samples
for step in range(28):
    train()
    if step % 6 == 4:
        evaluate()  # CAUSE
"""),
    "slow Python": ("pytorch", "host_code", ["computes on the host", "use a set"], """
known = list(range(40_000))
for step in range(20):
    fresh = [n for n in range(-100, 0) if n not in known]  # CAUSE
    train()
"""),
    "a callee that runs generators": ("pytorch", "host_code", ["`json.dump`", "Append only"], """
import io, json
history = [{"step": i, "loss": [i]} for i in range(5000)]
for step in range(20):
    train()
    json.dump(history, io.StringIO(), indent=2)  # CAUSE
"""),
    "a child process": ("pytorch", "waits", ["waits for a child process", "run it once"], """
import subprocess
for step in range(12):
    train()
    subprocess.check_output(["sleep", "0.05"])  # CAUSE
"""),
    "a backward pass for each loss": ("pytorch", "repeated_backward", ["call `backward` once"], """
x = torch.ones(2048, 256, requires_grad=True)
for step in range(12):
    for loss in model(x).mean(0):
        loss.backward(retain_graph=True)  # CAUSE
    optimizer.step()
"""),
    "a model called for each row": ("pytorch", "python_loop", ["Call it once"], """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = model
    def forward(self, row):
        return self.layers(row).sigmoid()
@torch.no_grad()
def evaluate(net):
    for step in range(60):
        scores = torch.stack([net(row) for row in x])  # CAUSE
evaluate(Net())
"""),
    "a catalogue encoded again": ("pytorch", "second_call", ["run it once"], """
torch.set_grad_enabled(False)
catalogue, model = torch.ones(8192, 256), nn.Linear(256, 256)
for step in range(40):
    queries = model(x[:16])
    entries = model(catalogue)  # CAUSE
"""),
    "one-hot tokens": ("pytorch", "one_hot", ["embedding lookup"], """
table, ids = torch.ones(5000, 256, requires_grad=True), torch.arange(512)
for step in range(12):
    rows = nn.functional.one_hot(ids, 5000).float() @ table  # CAUSE
    update(model(rows).mean())
"""),
    "garbage collection": ("pytorch", "garbage_collection", ["gc.collect()"], """
for step in range(12):
    train()
    gc.collect()  # CAUSE
"""),
    "slow reads in a worker": ("pytorch", "input", ["sleeps", "several reads", "num_workers"], """
class Remote(torch.utils.data.Dataset):
    def __len__(self): return 80
    def __getitem__(self, i):
        time.sleep(0.01)  # CAUSE
        return x[0]
for batch in DataLoader(Remote(), 4, num_workers=1):
    train()
"""),
    "workers that restart": ("pytorch", "worker_restarts", ["persistent_workers=True"], """
loader = DataLoader(x, 32, num_workers=1, worker_init_fn=lambda _: time.sleep(0.2))  # CAUSE
for epoch in range(6):
    for batch in loader:
        train()
"""),
    "a loop over samples": ("pytorch", "python_loop", ["128 times a step", "Vectorise"], """
for step in range(14):
    update(torch.stack([model(row).square().mean() for row in x]).sum())  # CAUSE
"""),
    "a loop over parameters": ("pytorch", "python_loop", ["loop over the parameters", "_foreach_"], """
params = [torch.ones(8) for _ in range(2000)]
for step in range(14):
    train()
    for param in params: param.mul_(0.99).add_(0.01)  # CAUSE
"""),
    "float64": ("pytorch", "float64", ["double[", ".float()"], """
model, x = model.double(), torch.from_numpy(np.ones((4096, 256)))  # CAUSE
for step in range(12):
    train()
"""),
    "attention written out": ("pytorch", "attention", ["scaled_dot_product_attention", "768, 768]"], """
q = torch.ones(4, 768, 8, requires_grad=True)
for step in range(12):
    update(((q @ q.mT / 3).softmax(-1) @ q).mean())  # CAUSE
"""),
    "no KV cache": ("pytorch", "no_kv_cache", ["past_key_values", "1 more each time"], """
tokens = torch.ones(2000, 256)
with torch.no_grad():
    for token in range(30):
        model(tokens[: 1900 + token])  # CAUSE
"""),
    "gradients kept in evaluation": ("pytorch", "kept_gradients", ["no_grad"], """
x = torch.ones(4096, 256)
for request in range(20):
    model(x)  # CAUSE
"""),
    "dense gradients": ("pytorch", "dense_gradients", ["sparse=True", "200000 rows"], """
table = nn.Embedding(200_000, 64)  # CAUSE
optimizer = torch.optim.Adam(table.parameters())
for step in range(10):
    update(table(torch.arange(64)).sum())
"""),
    "anomaly detection": ("pytorch", "debug_mode", ["set_detect_anomaly"], """
torch.autograd.set_detect_anomaly(True)  # CAUSE
model = nn.Sequential(nn.Linear(256, 8), *(nn.Linear(8, 8) for _ in range(20)))
for step in range(30):
    train()
"""),
    "layout copies": ("pytorch", "layout_copies", ["one layout"], """
images = torch.ones(16, 64, 64, 64)
for step in range(12):
    images = images.permute(0, 3, 1, 2).contiguous()  # CAUSE
    train()
"""),
    "a small batch": ("pytorch", "small_batch", ["A batch of 2", "for each sample"], """
model = nn.Sequential(nn.Linear(256, 2048), nn.Linear(2048, 2048))
optimizer = torch.optim.SGD(model.parameters(), 0.001)
batch_size = 2  # CAUSE
x = x[:batch_size]
for step in range(14):
    train()
"""),
    "a leak": ("pytorch", "memory_growth", ["runs out after", ".item()"], """
x, outputs = torch.ones(4096, 256), []
for step in range(14):
    hidden = model[0](x)
    update(model[1:](hidden).square().mean())
    outputs.append(hidden)  # CAUSE
"""),
    "a frozen encoder": ("pytorch", "untrained_pass", ["frozen", "the layer Linear"], """
encoder, raw = nn.Linear(8192, 256).requires_grad_(False), torch.ones(128, 8192)
for step in range(14):
    x = encoder(raw)  # CAUSE
    train()
"""),
    "an op with no rule": ("pytorch", "hot_op", ["aten::erfinv", "float[2000, 2000]"], """
noise = torch.rand(2000, 2000)
for step in range(12):
    torch.erfinv(noise)  # CAUSE
    train()
"""),
    "a changing shape": ("jax", "recompilation", ["`x` changed from float32[", "Pad that argument"], """
gradient = jax.jit(jax.grad(loss))
for step in range(10):
    gradient(weights, np.ones((8 + step, 32), "float32"))  # CAUSE
"""),
    "a static value": ("jax", "recompilation", ["`rate` changed from the value", "static_argnums"], """
scale = jax.jit(lambda x, rate: x * rate, static_argnames="rate")
for step in range(12):
    scale(weights[0], rate=step / 8)  # CAUSE
"""),
    "a new function": ("jax", "recompilation", ["made anew", "outside the loop"], """
for step in range(12):
    jax.jit(lambda x: x @ x)(weights[0])  # CAUSE
"""),
    "an update outside jit": ("jax", "uncompiled", ["@jax.jit"], """
gradient = jax.jit(jax.grad(loss))
for step in range(150):
    found = gradient(weights, np.ones((8, 32), "float32"))
    weights = jax.tree.map(lambda w, g: w - 0.1 * jnp.clip(g, -1, 1) - 1e-4 * w, weights, found)  # CAUSE
"""),
    "a prefix read again": ("jax", "growing_steps", ["Carry the state"], """
weight = jnp.eye(256)
read = jax.jit(lambda length: jax.lax.fori_loop(0, length, lambda i, state: state @ weight, weight))
for step in range(40):
    read(4 * step).block_until_ready()  # CAUSE
"""),
    "a whole Hessian": ("jax", "jacobian", ["`jvp`"], """
rows = jnp.ones((512, 24))
def error(theta): return jnp.tanh(rows @ theta.reshape(24, 16)).sum() ** 2
@jax.jit
def curve(theta):
    return jax.hessian(error)(theta) @ theta  # CAUSE
for step in range(40):
    curve(np.ones(384, "float32")).block_until_ready()
"""),
    "a mapped function": ("tensorflow", "mapping", ["tf.vectorized_map"], """
def norm(row): return tf.reduce_sum(tf.math.l2_normalize(row))
@tf.function
def score(batch):
    return tf.map_fn(norm, model(batch))  # CAUSE
for step in range(60):
    score(x).numpy()
"""),
    "a Python number": ("tensorflow", "recompilation", ["`weight` changed from the value", "tf.constant"], """
@tf.function
def score(batch, weight): return weight * model(batch)
for step in range(12):
    score(x, step / 8)  # CAUSE
"""),
    "run_eagerly": ("tensorflow", "uncompiled", ["Remove that setting"], """
model.compile("sgd", "mse", run_eagerly=True)  # CAUSE
model.fit(x, x, verbose=0)
"""),
    "predict in a loop": ("tensorflow", "call_set_up", ["predict_on_batch"], """
for step in range(16):
    model.predict(x[:1], verbose=0)  # CAUSE
"""),
    "a call for each row": ("tensorflow", "many_calls", ["makes 32 such calls", "larger batch"], """
rows = x[:32]
for step in range(24):
    scores = [model.predict_on_batch(rows[i : i + 1]) for i in range(32)]  # CAUSE
"""),
    "a shuffle buffer": ("tensorflow", "shuffle_refills", ["every 20 steps", "buffer_size"], """
def slow(row):
    time.sleep(0.0005)
    return row
rows = tf.data.Dataset.from_tensor_slices(x).map(lambda row: tf.numpy_function(slow, [row], tf.float32))
rows = rows.shuffle(640).batch(32)  # CAUSE
score = tf.function(lambda batch: model(tf.reshape(batch, (32, 16))))
for epoch in range(4):
    for batch in rows:
        score(batch)
"""),
}  # fmt: skip
QUICK = "a checkpoint in each step", "a loop over samples", "a leak", "a changing shape", "a Python number"


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.long) for name in FAULTS]
)
def test_the_first_advice_has_the_line_and_the_fix(xplainer, tmp_path, name):
    env, rule, words, script = FAULTS[name]
    run = capture(xplainer, tmp_path, PRELUDES[env] + script, env=env)
    first = next(row for row in run.advice if row["rule"] != "threads")
    text = " ".join(first[part] for part in ("title", "evidence", "fix"))
    assert (first["rule"], [first["source"]]) == (rule, run.marked()), run.stderr
    assert [word for word in words if word not in text] == [], text
    assert "pin_memory" not in run.stderr
    assert first["code"][:12] in run.script.read_text()


STALLS = """
import sys, time
def upload():
    time.sleep(0.4)  # WAIT
for step in range(120):
    time.sleep(0.004)
    if step % 40 == 30 and sys.argv[1:] != ["fixed"]:
        upload()  # CALL
"""


def test_slow_steps_are_found_and_set_against_normal_ones(xplainer, tmp_path):
    run = capture(xplainer, tmp_path, STALLS)
    row = run.table("slow_steps")[0]
    assert (row["what"], [row["source"]], row["code"]) == ("sleeps", run.marked("# CALL"), "upload()")
    assert (row["steps"], row["period"]) == ("30, 70 and 110", 40)
    steps = [step["duration_us"] for step in run.table("steps") if not step["warm_up"]]
    assert row["time_percent"] == pytest.approx(100 * 3 * 400e3 / sum(steps), abs=6)
    assert {30, 70, 110} <= {step["step"] for step in run.table("steps", "--steps", "slow")}
    line = run.marked("# WAIT")[0].rpartition("/")[2]
    assert f"The line that grew most is {line}, which sleeps" in " ".join(
        xplainer.output("diff", "--slow", run.logs).split()
    )
    assert "Vectorise" not in run.advice[0]["fix"].capitalize()


def test_diff_names_the_line_that_grew_though_an_edit_moved_it(xplainer, tmp_path):
    before = capture(xplainer, tmp_path / "before", STALLS.replace("0.4", "0.05").replace("% 40 == 30", "% 2"))
    after = capture(
        xplainer,
        tmp_path / "after",
        "\n\n" + STALLS.replace("% 40 == 30", "% 2").replace("0.4", "0.05").replace("0.004", "0.03"),
    )
    lines = after.script.read_text().splitlines()
    number = lines.index("    time.sleep(0.03)") + 1
    assert f"The line that grew most is train.py:{number}," in " ".join(
        xplainer.output("diff", before.logs, after.logs).split()
    )
