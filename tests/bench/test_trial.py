from bench.screens import XplainerScreens
from bench.trial import Tool, new_home, run_trial
from support.trace_events import slice_event, write_trace


def test_windows_fall_on_the_work_however_long_pytorch_took_to_stop(program, tmp_path):
    events = [slice_event(f"ProfilerStep#{i}", 1000 * i, 1000, cat="user_annotation") for i in range(10)]
    events += [slice_event("aten::mm", 100 * i, 90, cat="cpu_op") for i in range(100)]
    events.append({"name": "Record Window End", "ph": "i", "s": "g", "pid": "", "tid": "", "ts": 1_000_000})
    with new_home(write_trace(tmp_path / "a.pt.trace.json", events, schemaVersion=1)) as home:
        assert run_trial(Tool("xplainer", "", [program, "view"], XplainerScreens), home, zooms=True).zoom_seconds > 0
