"""A run that is read as summaries says what the same run says when it is read whole."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.checkout import ROOT
from support.cluster import Job
from support.program import Xplainer

MANUAL = (ROOT / "docs/cluster.md").read_text()
MERGED = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| Merged[^|]*\|([^|]*)\|", MANUAL, re.MULTILINE)))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    job = Job(40, extra_us=lambda rank, step: 9_000 * (rank == 17) + rank, clock_us=lambda rank: -50_000 * (rank == 3))
    return job.write(tmp_path_factory.mktemp("large"))


def comparable(rows):
    """Without the one column that the manual says may differ."""
    exact = [[cell for column, cell in row.items() if column != "occupancy_percent"] for row in rows]
    rounded = [[float(f"{cell:.11g}") if isinstance(cell, float) else cell for cell in row] for row in exact]
    return sorted(rounded, key=repr)


def assert_same(xplainer, monkeypatch, path, tables, *flags):
    for table in tables:
        monkeypatch.setenv("XPLAINER_WHOLE_HOSTS", "1000")
        whole = xplainer.table(path, table, *flags)
        monkeypatch.setenv("XPLAINER_WHOLE_HOSTS", "0")
        assert comparable(xplainer.table(path, table, *flags)) == comparable(whole), table


@pytest.mark.parametrize("flags", [(), ("--ranks", "3,17"), ("--steps", "2-4")])
def test_merged_tables_equal_the_whole_runs(xplainer, monkeypatch, large, flags):
    assert_same(xplainer, monkeypatch, large, MERGED, *flags)


@pytest.mark.long
@pytest.mark.parametrize(
    "case", ["recorded/torch_ddp_straggler", "public/torch_gpu_2rank", "vendor/ascend_torch_2rank"]
)
def test_so_they_do_for_real_traces(xplainer, monkeypatch, shared, case):
    assert_same(xplainer, monkeypatch, shared / "traces" / case, [name for name in MERGED if name != "op_profile"])


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    job = Job(6, extra_us=lambda rank, step: 9_000 * (rank == 4) + rank * step, clock_us=lambda rank: -20_000 * rank)
    return job.write(tmp_path_factory.mktemp("small"))


@given(
    order=st.permutations([*range(6), 2, 5]),
    table=st.sampled_from(["summary", "ranks", "rank_steps", "collectives", "steps", "ops", "totals"]),
)
def test_summaries_merge_alike_in_any_order_and_if_some_come_twice(build_dir, xplainer, small, order, table):
    shuffling = Xplainer(build_dir / "tests/cluster/chosen_order")
    rows = shuffling.table(small, table, "--scheduler", ",".join(map(str, order)))
    assert rows and rows == shuffling.table(small, table, "--scheduler", "0,1,2,3,4,5")
    assert comparable(rows) == comparable(xplainer.table(small, table))


def test_the_manual_lists_the_tables_that_merge(xplainer, large):
    with xplainer.view(large) as server:
        notes = {}
        for table in server.json("api/schema"):
            reply = server.get("api/table", run=large.name, name=table["name"])
            notes[table["name"]] = reply.json()["note"] or "" if reply.status == 200 else "needs events"
        assert {name for name, note in notes.items() if "needs events" not in note} == set(MERGED)
        assert b"needs events" in server.get("api/query", run=large.name, sql="select count(*) from events").body


def test_chosen_ranks_are_loaded_on_the_whole_runs_clock(xplainer, monkeypatch, large):
    sql = "select rank, e.name, start_ps, duration_ps from events e join tracks t on t.id = track_id order by 1, 3, 2"
    chosen = xplainer.query(large, sql, "--ranks", "3,17")
    assert xplainer.tuples(large, "select count(distinct host) from tracks") == [(40,)]
    monkeypatch.setenv("XPLAINER_WHOLE_HOSTS", "1000")
    assert chosen == xplainer.query(large, sql, "--ranks", "3,17")


def test_a_query_on_summaries_gives_its_own_error(xplainer, large):
    with xplainer.view(large) as server:
        (run,) = server.json("api/runs")["runs"]
        reply = server.get("api/query", run=run["name"], steps="3", sql="select json(verdict) from summary")
    assert reply.status == 400 and b"malformed JSON" in reply.body


def test_the_screen_names_the_straggler(xplainer, large):
    screen = xplainer.output("report", large)
    assert re.search(r"17\s+rank17.*augment", screen)
    assert "40 hosts were read as summaries" in screen


@pytest.mark.parametrize("whole_hosts", ["0", "1000"])
def test_missing_and_damaged_ranks_are_listed(xplainer, monkeypatch, tmp_path, whole_hosts):
    monkeypatch.setenv("XPLAINER_WHOLE_HOSTS", whole_hosts)
    Job(10, extra_us=lambda rank, step: 9_000 * (rank == 1)).write(tmp_path)
    for rank in (4, 9):
        (tmp_path / f"rank{rank}.pt.trace.json").unlink()
    (tmp_path / "rank5.pt.trace.json").write_bytes(b"")
    damaged, missing = xplainer.table(tmp_path, "problems")
    assert (damaged["file"], damaged["message"][:8]) == ("rank5.pt.trace.json", "is empty")
    assert missing["message"] == "of the job's 10 ranks, no trace was read for ranks 4-5, 9"
    assert xplainer.tuples(tmp_path, "select count(*), sum(rank * straggler) from ranks") == [(7, 1)]
    assert "ranks 4-5, 9" in xplainer.run("report", tmp_path, "tracks", "--ranks", 1).stderr


def test_workers_of_one_name_are_told_apart(xplainer, tmp_path):
    for path in list(Job(40).write(tmp_path).iterdir()):
        path.rename(tmp_path / f"worker.{1_700_000_000 + int(re.findall(r'[0-9]+', path.name)[0])}.pt.trace.json")
    assert xplainer.tuples(tmp_path, "select count(distinct host), count(wait_us) from ranks") == [(40, 40)]
    assert "read as summaries" in xplainer.output("report", tmp_path)
    assert xplainer.tuples(tmp_path, "select distinct host from tracks", "--ranks", 7) == [("worker_r7",)]


def test_the_heat_map_keeps_the_worst_of_each_band(xplainer, tmp_path):
    Job(150, steps=2, extra_us=lambda rank, step: 9_000 * (rank == 100 and step == 1)).write(tmp_path)
    with xplainer.view(tmp_path) as server:
        bands = server.json("api/heat_map", run=tmp_path.name, measure="late")["bands"]
        hot = [(band, cell) for band in bands for cell in band["cells"] if cell["value_ps"]]
        assert len(bands) == 50
        assert [(band["first"], cell["rank"], cell["step"], cell["value_ps"]) for band, cell in hot] == [
            (99, 100, 1, 9 * 10**9)
        ]
        bands = server.json("api/heat_map", run=tmp_path.name, measure="wait", first=99, end=102)["bands"]
        assert [band["cells"][1]["value_ps"] for band in bands] == [9 * 10**9, 0, 9 * 10**9]
        assert server.get("api/heat_map", run=tmp_path.name, measure="heat").status == 400


def test_arrows_lead_from_the_last_rank(xplainer, large):
    with xplainer.view(large) as server:
        part = {"run": large.name, "load": "rank3,rank17"}
        hosts = {row["id"]: row["host"] for row in server.json("api/timeline", **part)["rows"]}
        flows = server.json("api/meetings", **part)["flows"]
    assert [(hosts[flow[0]], hosts[flow[3]], flow[5] - flow[2]) for flow in flows] == [
        ("rank17", "rank3", 2 * 10**9)
    ] * 6
