"""`report` and `query` as a shell sees them."""

import csv
import io
import json

import pytest

from support.checkout import ROOT
from support.planted import event, host, step, write

HOSTILE = '=1+1 "\x1b[2J\x9b<img>,\nx'


@pytest.fixture
def trace(tmp_path):
    main = [e for i in range(3) for e in (step(i, 2000 * i, 2000), event("dense:MatMul", 2000 * i, 1500, n=i))]
    return write(tmp_path, host(main=main, other=[event(HOSTILE, 0, 1)]))


def test_an_output_files_suffix_chooses_its_format(xplainer, trace, tmp_path):
    for name in ("html", "csv", "json"):
        xplainer.output("report", trace, "ops", "-o", tmp_path / f"out.{name}")
        assert (tmp_path / f"out.{name}").read_text() == xplainer.output("report", trace, "ops", "--format", name)


def test_the_summary_fits_a_screen(xplainer, trace):
    text = xplainer.output("report", trace)
    assert "Compute-bound: 75% of the average 2.00 ms step" in text and "4.50 ms" in text and "MatMul" in text
    assert len(text.splitlines()) <= 40


def test_report_and_query_give_the_same_tables_and_the_manual_has_their_columns(xplainer, trace):
    listed = xplainer.output("query", "--help").split("Tables:\n")[1].split("\n\n")[0]
    manual = (ROOT / "docs/tables.md").read_text()
    for name, columns in (line.strip(" )").split("(") for line in listed.splitlines()):
        assert xplainer.table(trace, name) == xplainer.query(trace, f"select * from {name}")
        assert xplainer.output("report", trace, name, "--format", "csv").splitlines()[0] == columns.replace(" ", "")
        row = next(line for line in manual.splitlines() if line.startswith(f"| `{name}` |"))
        assert f"`{columns}`" in row


def test_text_from_a_trace_stays_text(xplainer, trace):
    sql = "select name from events where name like '=%'"
    assert xplainer.tuples(trace, sql) == [(HOSTILE,)]
    assert xplainer.output("query", trace, sql).splitlines()[1] == r'=1+1 "\x1b[2J\x9b<img>,\x0ax'
    cells = list(csv.reader(io.StringIO(xplainer.output("query", trace, sql, "--format", "csv"))))
    assert cells[1] == ["'" + HOSTILE.replace("\x1b", r"\x1b")]


def test_numbers_keep_every_digit(xplainer, trace):
    sql = "select 9007199254740992, 9007199254740993, 0.1 + 0.2, 1e-7, -2.5, 123456.789012, null"
    assert xplainer.tuples(trace, sql) == [(2**53, str(2**53 + 1), 0.1 + 0.2, 1e-7, -2.5, 123456.789012, None)]


def test_a_long_result_is_one_document(xplainer, trace, tmp_path):
    sql = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 20000) select i from n"
    xplainer.output("query", trace, sql, "--format=json", "-o", tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == [{"i": i} for i in range(1, 20_001)]


@pytest.mark.parametrize(
    "condition",
    ["id = 3", "id > 2 and id <= 5", "id < 0", "id = 99", "id = null", "id = '3'", "id >= 2.5", "track_id = 1",
     "start_ps >= 2000000000 and start_ps < 4000000000", "start_ps <= 0", "id = 1 or track_id = 0",
     "parent_id = 2", "parent_id = 1", "parent_id > 0", "parent_id = 99", "id in (6, 2)"],
)  # fmt: skip
def test_seeking_equals_a_scan(xplainer, trace, condition):
    scan = f"with copy as materialized (select * from events) select id from copy where {condition} order by 1"
    assert xplainer.tuples(trace, f"select id from events where {condition} order by 1") == xplainer.tuples(trace, scan)


@pytest.mark.parametrize(
    "sql",
    ["delete from events", "create table t(x)", "attach '{}' as other", "vacuum into '{}'", "pragma query_only = off",
     "select load_extension('{}')", "select 1; select 2", ""],
)  # fmt: skip
def test_only_one_select_runs(xplainer, trace, tmp_path, sql):
    assert xplainer.error("query", trace, sql.format(tmp_path / "made"))
    assert not (tmp_path / "made").exists()


def test_a_query_has_limits(xplainer, trace):
    endless = "with recursive n(i) as (select 1 union all select i + 1 from n) "
    assert "time limit" in xplainer.error("query", trace, endless + "select max(i) from n", "--timeout", "0.1")
    hoard = endless + "select i, zeroblob(100000) from n order by -i"
    assert "memory limit" in xplainer.error("query", trace, hoard, "--memory", "20")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["opz"], 'no table named "opz"'),
        (["--format", "xml"], "text, json, csv or html"),
        (["--steps", "9-12"], "none of the steps 9-12"),
        (["--steps", "x"], "as in 3-7"),
        (["--hosts", "nobody"], 'no host "nobody"'),
        (["--run", "other"], 'no run "other"'),
        (["--steps"], "needs a value"),
        (["--colour", "red"], "no option --colour"),
        (["-o", "/dev/full"], "No space left"),
    ],
)
def test_bad_usage_is_explained(xplainer, trace, arguments, message):
    assert message in xplainer.error("report", trace, *arguments)


def test_a_failed_command_leaves_the_output_file_alone(xplainer, trace, tmp_path):
    (kept := tmp_path / "kept.csv").write_text("earlier")
    assert "no such column" in xplainer.error("query", trace, "select missing from events", "-o", kept)
    assert kept.read_text() == "earlier"


def test_hosts_and_ranks_select(xplainer, tmp_path):
    for rank in range(3):
        write(tmp_path, host(main=[event("n:Add", 0, 10**rank)]), name=f"node_r{rank}")
    assert xplainer.tuples(tmp_path, "select self_us from ops") == [(111,)]
    assert xplainer.tuples(tmp_path, "select self_us from ops", "--ranks", "0,2") == [(101,)]
    assert xplainer.tuples(tmp_path, "select sum(duration_ps) from events", "--hosts", "node_r1") == [(10_000_000,)]
