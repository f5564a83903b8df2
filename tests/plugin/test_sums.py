"""Sums by name take a shortcut. Its results are those of Python's own SQLite on a copy of the events."""

import sqlite3

import hypothesis
import pytest

from support.planted import crowded_lines, event, host, step, write
from support.xspace import Event

SHORT = [
    "select name, count(*), sum(duration_ps), sum(self_ps) from events group by name order by 1",
    "SELECT kind, COUNT( 1 ) AS n, Min(duration_ps), max(duration_ps) -- from ops\nFROM events GROUP BY 1 ORDER BY 1;",
    "select upper(name), avg(duration_ps), total(self_ps) from events where name != 'it''s (x)' group by 1 order by 1",
    "select label, 1e3 / avg(self_ps) as rate from events group by label having count(*) > 1 order by 1 limit 2",
    "select name, sum(self_ps) as self_ps from events group by 1 order by self_ps desc, 1",
    "select count(*), sum(duration_ps), max(duration_ps) from events where name in ('absent', 'count(*)')",
]
# Each would come out wrong from one row for each name.
LONG = [
    "select name, count(*) from events where duration_ps > 9e6 group by name order by 1",
    "select count(*), count(name), sum(length(name)), length(group_concat(name)) from events",
    "select count(*), min(self_ps), count(distinct duration_ps) from events",
    "select 1 as depth, count(*) from events group by depth order by 2",
    "select name, count(*) over () from events order by 1",
    "select count(*) filter (where start_ps > 0), count(*) from events",
    "select count(*) from events, events as other",
    "select count(*), (select count(*) from events where name = 'a') from events",
    'select count(*), "sum"(1) from events',
    "select count(*), sum/**/(1) from events",
    "select count(*), count\f(name) from events",
]


def by_sqlite(events, sql):
    database = sqlite3.connect(":memory:")
    database.execute(f"create table events({', '.join(events[0])})")
    database.executemany(f"insert into events values (:{', :'.join(events[0])})", events)
    cursor = database.execute(sql)
    return [pytest.approx(dict(zip([it[0] for it in cursor.description], row, strict=True))) for row in cursor]


@hypothesis.settings(max_examples=10)
@hypothesis.given(crowded_lines(["a", "b", "it's (x)"]))
def test_the_results_are_sqlites(xplainer, tmp_path_factory, lines):
    threads = {f"thread{i}": events for i, events in enumerate(lines)}
    trace = write(tmp_path_factory.mktemp("run"), host(main=[step(1, 0, 50), step(2, 50, 100)], **threads))
    for flags in ([], ["--steps", "2"]):
        events = xplainer.query(trace, "select * from events", *flags)
        for sql in SHORT + LONG:
            assert xplainer.query(trace, sql, *flags) == by_sqlite(events, sql), sql


def test_the_shortcut_sorts_nothing(xplainer, tmp_path):
    trace = write(tmp_path, host(main=[event("ab"[i % 2] * 400, i, 1) for i in range(30_000)]))
    assert "memory limit" in xplainer.error("query", trace, LONG[0].replace("9e6", "0"), "--memory", 4)
    for sql in SHORT:
        assert xplainer.query(trace, sql, "--memory", 4)
    assert "no such table" in xplainer.error("query", trace, "select count(*) from xp_sums")


def test_sums_past_64_bits(xplainer, tmp_path):
    trace = write(tmp_path, host(**{f"thread{i}": [Event("long", 0, 2**60)] for i in range(20)}))
    assert xplainer.tuples(trace, "select count(*), total(duration_ps), avg(self_ps) from events") == [
        pytest.approx((20, 20 * 2**60, 2**60))
    ]
    assert "integer overflow" in xplainer.error("query", trace, "select sum(duration_ps) from events")
