"""Each rule on a planted trace and on its healthy twin, and the suite's recordings of real programs."""

import linecache

import pytest

from faults import recordings
from faults.suite import FAULTS, judge
from support import xspace
from support.checkout import ROOT
from support.cluster import TRANSFER_US, WORK_US, Job
from support.jobs import Jobs
from support.planted import event, gpu, host, kernel, launch, step, write
from support.trace_events import slice_event, write_trace

STEPS = 4


def advice(xplainer, path):
    return {row["rule"]: row for row in xplainer.table(path, "advice")}


def gpu_job(folder, kernels, before=(), gap=0, first_step_extra=0):
    """Each step runs `before` on the host, launches kernels `gap` apart, and waits for them. Both are (name, µs)."""
    main, stream, now = [], [], 0
    for number in range(STEPS):
        start = now
        for name, length in [*before, ("setup", 0 if number else first_step_extra)]:
            main.append(event(name, now, length))
            now += length
        free = now
        for name, length in kernels:
            main.append(launch(now, link := len(stream) + 1))
            free = max(free, now + 1)
            copy = {"memcpy_details": "kind_src:pageable kind_dst:device num_bytes:4096"}
            work = event(name, free, length, correlation_id=link, **copy) if "Memcpy" in name else None
            stream.append(work or kernel(name, free, length, link, tf_op="op:Op"))
            now, free = now + 1 + gap, free + length
        main.append(event("cuStreamSynchronize", now, max(free - now, 1), correlation_id=9999))
        now += max(free - now, 1)
        main.append(step(number, start, now - start))
    return write(folder, host(main=main), gpu(stream))


def percent_saved(faulty, fixed):
    """From the steps of the two files, by the tests' own reader."""
    before, after = (sum(event.duration_ps for event in xspace.read(file).events("train")) for file in (faulty, fixed))
    return 100 * (1 - after / before)


WORK = [("ampere_bf16_s16816gemm", 9999)]  # with its launch, 10 ms
TINY = [("add", 5)] * 100
PLANTED = {
    "input": ({"before": [("IteratorGetNext", 10_000)]}, "input", "10.0 ms of each step (50%)"),
    "recompilation": ({"before": [("backend_compile", 30_000)]}, "compile", "4 of 4 steps"),
    "garbage_collection": ({"before": [("Garbage collection", 10_000)]}, "gc", "longest pause is 10.0 ms"),
    "host_code": ({"before": [("tokenise", 90_000)]}, "python", "most of all tokenise"),
    "sync": ({"before": [("prepare", 10_000)]}, "sync", "4 times in 4 steps"),
    "copies": ({"kernels": [("MemcpyH2D", 10_000), *WORK]}, "copy", "100% of the device's copying"),
    "collectives": ({"kernels": [*WORK, ("ncclAllReduce", 10_000)]}, "collective", "no compute overlaps"),
    "tensor_cores": ({"kernels": [("ampere_sgemm_128x64_nn", 9999)]}, "precision", "without tensor cores"),
    "tiny_ops": ({"kernels": TINY, "gap": 49}, "launch", "Of 100 kernels a step, 100 take"),
    "warm_up": ({"first_step_extra": 40_000}, "warm_up", "50.0 ms, and the later ones 10.0 ms"),
}
# The job after the fix, where that is more than WORK alone.
FIXED = {
    "sync": {"first_step_extra": 10_000},  # each later step prepares while the one before runs
    "tensor_cores": {"kernels": [("ampere_bf16_s16816gemm", 0)]},
    "tiny_ops": {"kernels": TINY},
}


@pytest.mark.parametrize("rule", PLANTED)
def test_a_planted_fault_is_found_with_its_saving(xplainer, tmp_path, rule):
    fault, cause, evidence = PLANTED[rule]
    faulty = gpu_job(tmp_path / "faulty", **{"kernels": WORK} | fault)
    fixed = gpu_job(tmp_path / "fixed", **{"kernels": WORK} | FIXED.get(rule, {}))
    saving = None if rule == "warm_up" else pytest.approx(percent_saved(faulty, fixed), abs=0.1)
    row = advice(xplainer, faulty)[rule]
    assert (row["cause"], row["saving_percent"]) == (cause, saving)
    assert evidence in row["evidence"] and row["fix"] and row["duration_ps"] > 0


def test_a_healthy_run_has_nothing_worth_changing(xplainer, tmp_path):
    file = gpu_job(tmp_path, WORK, before=[("IteratorGetNext", 100)])
    assert advice(xplainer, file) == {}
    assert "Nothing worth changing" in xplainer.output("report", file)


def test_a_run_with_no_ops_is_not_called_healthy(xplainer, tmp_path):
    report = xplainer.output("report", write(tmp_path, host(main=[step(i, 10 * i, 10) for i in range(3)])))
    assert "No ops were recorded" in report and "Nothing worth" not in report


def test_a_wait_for_nothing_that_was_recorded_is_not_called_healthy(xplainer, tmp_path):
    main = [step(0, 0, 1000), launch(0, 1, 10), launch(10, 2, 10), event("cuStreamSynchronize", 20, 980)]
    kernels = [kernel("a", 10, 40, 1, tf_op="a:Op"), kernel("b", 900, 100, 2, tf_op="b:Op")]
    report = xplainer.output("report", write(tmp_path, host(main=main), gpu(kernels)))
    assert "No verdict" in report and "Nothing worth" not in report


@pytest.mark.parametrize("flags", [(), ("--ranks", "0")])
def test_waiting_for_a_straggler_is_not_put_down_to_communication(xplainer, tmp_path, flags):
    folder = Job(2, extra_us=lambda rank, step: 30_000 * rank).write(tmp_path)
    rows = {row["rule"]: row for row in xplainer.table(folder, "advice", *flags)}
    assert "rank 1" in rows["straggler"]["evidence"] and "collectives" not in rows
    assert rows["straggler"]["saving_percent"] == pytest.approx(100 * 30_000 / (30_000 + WORK_US + TRANSFER_US))


def test_the_larger_saving_comes_first_and_xprofs_route_keeps_text_as_text(xplainer, tmp_path):
    file = gpu_job(tmp_path, WORK, before=[("IteratorGetNext", 20_000), ("<img src=x>`", 70_000)])
    assert list(advice(xplainer, file))[:2] == ["host_code", "input"]
    with xplainer.view(file) as server:
        first, *_ = server.json("data", run=server.json("runs")[0], tag="smart_suggestion")["suggestions"]
    assert first["ruleName"] == "host_code" and "&#60;img src=x&#62;`." in first["suggestionText"]


def torch_job(folder, regions, counters=()):
    events = [slice_event(f"ProfilerStep#{i}", 1000 * i, 1000, cat="user_annotation") for i in range(STEPS)]
    for start in range(0, 1000 * STEPS, 200):
        events.append(slice_event("aten::mm", start + 10, 100, cat="cpu_op"))
        events += [slice_event(f"Torch-Compiled Region: {start % 1000}/0", start, 120, cat="cpu_op")] * regions
    events += [{"ph": "C", "name": name, "pid": 1, "ts": ts, "args": {"value": value}} for name, ts, value in counters]
    return write_trace(folder / "worker.pt.trace.json", events, schemaVersion=1)


@pytest.mark.parametrize(("regions", "rule"), [(1, "graph_breaks"), (0, "eager")])
def test_time_between_pytorchs_ops_is_put_down_to_one_fault(xplainer, tmp_path, regions, rule):
    (row,) = advice(xplainer, torch_job(tmp_path, regions)).values()
    assert (row["rule"], row["saving_percent"]) == (rule, pytest.approx(50)) and "torch" in row["fix"].lower()


@pytest.mark.parametrize(("readings", "is_named"), [([1, 1, 0, 0], True), ([0, 0, 0, 0], False)])
def test_throttling(xplainer, tmp_path, readings, is_named):
    counters = [("GPU 0 throttled by heat", 1000 * i + 1, value) for i, value in enumerate(readings)]
    row = advice(xplainer, torch_job(tmp_path, 0, counters)).get("throttling")
    assert bool(row) == is_named and (not row or ("50% of the readings" in row["evidence"] and "cooling" in row["fix"]))


@pytest.mark.parametrize(
    ("used", "fragmentation", "evidence"), [(95, 0.0, "95% full."), (60, 0.8, "80% of what is free"), (60, 0.1, None)]
)
def test_memory(xplainer, tmp_path, used, fragmentation, evidence):
    sizes = {"bytes_allocated": used, "bytes_available": 100 - used, "bytes_reserved": 0, "allocation_bytes": used}
    allocation = event("MemoryAllocation", 5, 0, allocator_name="GPU_0_bfc", fragmentation=fragmentation, **sizes)
    row = advice(xplainer, write(tmp_path, host(main=[step(0, 0, 10), allocation]))).get("memory")
    assert evidence in row["evidence"] if evidence else row is None


@pytest.mark.parametrize(
    ("case", "cause", "evidence"),
    [
        ("recorded/keras_slow_input", "input", "Map"),
        ("recorded/jax_recompile", "compile", "5 of 5 steps"),
        ("recorded/torch_ddp_straggler", "straggler", "rank 1"),
        ("vendor/ascend_torch_2rank", "collective", "hcom_allReduce"),
        ("public/torch_resnet50_2021_workers0", "input", "DataLoader"),
    ],
)
def test_known_faults_in_other_peoples_traces(xplainer, shared, case, cause, evidence):
    first = xplainer.table(shared / "traces" / case, "advice")[0]
    assert first["cause"] == cause and evidence in first["evidence"]


@pytest.fixture(scope="module")
def verdicts(xplainer, tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    savings = recordings.unpack(folder)
    return {str(fault): judge(xplainer, fault, folder / str(fault), savings[str(fault)]) for fault in FAULTS}


def recorded(must_fail=True, **known_faults):
    """Each program's name. The advice's known faults must still fail, so that their list cannot outlive them."""
    marks = {
        name: pytest.mark.xfail(reason=why, raises=AssertionError, strict=must_fail)
        for name, why in known_faults.items()
    }
    return pytest.mark.parametrize("name", [pytest.param(name, marks=marks.get(name, ())) for name in map(str, FAULTS)])


@recorded()
def test_a_recorded_fault_comes_first(verdicts, name):
    assert verdicts[name].is_named


@recorded(
    must_fail=False,
    keras_one_reader="the twin has readers enough, but waits 12% of each step for Keras to hand it the batch",
)
def test_a_recorded_twin_does_not_get_the_advice(verdicts, name):
    assert not verdicts[name].twin_gets_it


@recorded(
    keras_slow_map="estimates 24% for a measured 43%",
    keras_eager="estimates 23% for a measured 41%",
    jax_no_jit="estimates 17% for a measured 62%",
    pytorch_many_threads="gives no estimate for a measured 33%",
    pytorch_slow_rank="estimates 56% for a measured 40%",
)
def test_an_estimate_is_within_a_quarter_of_the_measured_saving(verdicts, name):
    assert verdicts[name].is_close


def source_line(row):
    path, number = row["source"].rsplit(":", 1)
    return linecache.getline(path, int(number))


@pytest.mark.long
@pytest.mark.alone
def test_the_tutorial(xplainer, build_dir, tmp_path):
    jobs = Jobs(build_dir, tmp_path)
    for logdir, *flags in ["slow"], ["cached", "--cache"], ["fast", "--cache", "--graph"]:
        jobs.run(ROOT / "docs/examples/slow_keras.py", logdir, *flags, envs=("tensorflow",))
    slow, cached, fast = (advice(xplainer, tmp_path / logdir) for logdir in ("slow", "cached", "fast"))
    assert (
        next(iter(slow)) == "input" and "bicubic" in source_line(slow["input"]) and ".cache()" in slow["input"]["fix"]
    )
    assert "run_eagerly" in source_line(cached["uncompiled"]) and not {"eager", "uncompiled"} & fast.keys()
    assert xplainer.output("diff", tmp_path / "slow", tmp_path / "fast").startswith("Faster")
