"""The benchmark's verdicts, which the documented figures rest on."""

import pytest

from bench.report import MB, RESTARTED, report
from bench.trial import Trial

JUST_ENOUGH = {
    "xprof": Trial(40, 0, overview_seconds=20, zoom_seconds=10),
    "xprof-rs": Trial(4, 0, overview_seconds=2, zoom_seconds=1),
    "json.load": Trial(20, 0),
    "hta": Trial(40, 0),
    RESTARTED: Trial(0.2, 0, overview_seconds=0.1),
}


def is_met(peers, peak_mb=0, events=0, is_json=False):
    ours = [Trial(seconds, peak_mb * MB, seconds / 2, seconds / 2) for seconds in (1, 2, 9)]
    text, met = report({"xplainer": ours} | {name: [trial] for name, trial in peers.items()}, 100 * MB, events, is_json)
    assert ("MISSED" not in text) is met
    return met


@pytest.mark.parametrize("peer", JUST_ENOUGH)
def test_each_speed_at_its_edge(peer):
    assert is_met(JUST_ENOUGH)
    times = vars(JUST_ENOUGH[peer])
    for field in filter(times.get, times):
        worse = times[field] * (1.01 if peer == RESTARTED else 0.99)
        assert not is_met(JUST_ENOUGH | {peer: Trial(**times | {field: worse})})


@pytest.mark.parametrize(
    ("most_mb", "events", "is_json"), [(200, 10**6, False), (450, 10**7, False), (100, 10**7, True)]
)
def test_memory_at_its_edge(most_mb, events, is_json):
    assert is_met({}, most_mb, events, is_json) and not is_met({}, most_mb + 1, events, is_json)
