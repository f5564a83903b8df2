"""What a release stored must always open. The files in stored/ are never rewritten; a new format adds its own.

The saved settings are in tests/plugin/settings-v1.json.
"""

from pathlib import Path

import pytest

STORED = Path(__file__).with_name("stored")


@pytest.mark.parametrize(("name", "open_spans"), [("finished", []), ("killed", ["unfinished"])])
def test_a_capture(xplainer, name, open_spans):
    """Three steps of one span, which slept for 10 ms and had two arguments; then a request with one token."""
    capture = STORED / name
    spans = xplainer.tuples(capture, "select step, duration_ps >= 1e10 from events where name = 'forward'")
    assert spans == [(0, 1), (1, 1), (2, 1)]
    sql = "select value from args where key in ('rows', 'note') order by event_id, key"
    assert [value for (value,) in xplainer.tuples(capture, sql)] == ["é", 0, "é", 8, "é", 16]
    assert [row["step"] for row in xplainer.table(capture, "steps")] == [0, 1, 2]
    assert xplainer.tuples(capture, "select request, tokens from requests") == [("first", 1)]
    assert [name for (name,) in xplainer.tuples(capture, "select name from events where name like 'un%'")] == open_spans
    assert xplainer.tuples(capture, "select min(value) > 1e6 from counters where name = 'Process memory'") == [(1,)]


def test_a_config_file(xplainer, tmp_path, monkeypatch):
    monkeypatch.setenv("XPLAINER_CONFIG", str(STORED / "config.json"))
    xplainer.output("capture", "--logdir", tmp_path, "--", "sleep", "0.05")
    assert [run.name for run in (tmp_path / "plugins/profile").iterdir()] == ["configured"]
    assert xplainer.tuples(tmp_path, "select count(*) from events") == [(0,)]  # L1 would have the sleep
