"""Runs the manual's Python as it is printed, after a few lines that define what it takes for granted."""

from support.manual import PAGES, blocks
from support.planted import event, host, step, write

KERAS = """
import keras, numpy as np, tensorflow as tf, xplainer
x, y = np.ones((800, 4), "float32"), np.ones(800, "float32")
data = tf.data.Dataset.from_tensor_slices((x, y)).batch(32)
model = keras.Sequential([keras.layers.Dense(1)])
model.compile("sgd", "mse")
train = lambda: model.train_on_batch(x, y)
"""
NEEDS_AN_ACCELERATOR = {("ascend.md", 0), ("pytorch.md", 1)}
RUN_HERE = {("README.md", 0), ("tutorial.md", 0), ("requests.md", 0), ("pytorch.md", 0), ("notebooks.md", 0)}
RUN_HERE |= {("python.md", 0), ("python.md", 1), ("python.md", 2)}


def python(page, index=0):
    return blocks(page, "python")[index]


def steps(xplainer, logdir):
    return [row["step"] for row in xplainer.table(logdir, "steps")]


def test_none_is_overlooked():
    printed = {(page.name, index) for page in PAGES for index in range(len(blocks(page, "python")))}
    assert printed == RUN_HERE | NEEDS_AN_ACCELERATOR


def test_keras(jobs, xplainer):
    examples = {"readme": python("../README.md"), "tutorial": python("tutorial.md"), "python": python("python.md", 1)}
    moves = f"import os\nos.chdir({str(jobs.folder)!r})\nos.mkdir({{0!r}})\nos.chdir({{0!r}})\n"
    jobs.run(KERAS + "".join(moves.format(name) + code for name, code in examples.items()), envs=("tensorflow",))
    assert steps(xplainer, jobs.folder / "tutorial/slow") == [*range(10, 21)]
    assert steps(xplainer, jobs.folder / "python/logs") == [*range(10, 21)]
    runs = {file.parent for file in (jobs.folder / "readme").rglob("*.xplane.pb")}
    assert runs and all(xplainer.table(run, "ops") for run in runs)


def test_spans(jobs, xplainer):
    jobs.run("data = ['ab', 'cde']\n" + python("python.md"))
    assert steps(xplainer, jobs.logs) == [0, 1]
    assert xplainer.tuples(jobs.logs, "select value from args where key = 'rows' order by 1") == [(2,), (3,)]


def test_requests(jobs, xplainer):
    before = "import xplainer\nrequest_id, ids, length = 7, [7], 3\nprofiler = xplainer.Profiler('logs')\n"
    jobs.run(before + "profiler.start()\n" + python("requests.md") + "profiler.stop()")
    assert [row["model"] for row in xplainer.table(jobs.logs, "requests")] == ["chat"]
    assert xplainer.tuples(jobs.logs, "select value from args where key = 'padding'") == [(7,)]


def test_pytorch(jobs, xplainer):
    before = "import torch\nloader, train = torch.ones(6, 4, 4), lambda batch: batch @ batch\n"
    jobs.run(before + python("pytorch.md"), envs=("pytorch",))
    assert steps(xplainer, jobs.logs) == [2, 3, 4]


def test_reading_a_run(installed, jobs):
    write(jobs.logs, host(main=[step(1, 0, 100), event("dense/MatMul:MatMul", 10, 30)]))
    code = python("notebooks.md") + python("python.md", 2) + "print(run.table('steps').duration_us[0])"
    assert jobs.run(code, python=installed("notebook"), PYTHONPATH="").stdout.endswith("100.0\n")
