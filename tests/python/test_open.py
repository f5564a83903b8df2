"""xplainer.open, from the wheel. Each program below makes its own assertions."""

import json
import subprocess
import textwrap
from pathlib import Path

import pytest

from support.planted import event, host, step, write
from support.servers import wait_for

HOSTILE = "<img src=x onerror=alert(1)>"
LATE_US = 10**10  # in picoseconds, past 2^53


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    events = [step(1, 0, 100), event(HOSTILE, 10, 30), event("12345678901234567890", 200, 5), event("late", LATE_US, 1)]
    write(folder / "plugins/profile/a", host(main=[event("work", i, 0.5) for i in range(120_000)]))
    write(folder / "plugins/profile/b", host(main=events))
    return folder


def command(python: Path, logs: Path, program: str) -> list[str | Path]:
    return [python, "-c", "import sys, xplainer\nlogs = sys.argv[1]\n" + textwrap.dedent(program), logs]


def run(python: Path, logs: Path, program: str) -> str:
    result = subprocess.run(command(python, logs, program), capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_tables_and_queries_are_typed_frames(installed, logs):
    program = """
        import pathlib, pandas
        run = xplainer.open(pathlib.Path(logs))
        events = run.table("events")
        assert events.start_ps.tolist() == [0, 10**7, 2 * 10**8, 10**16] and events.start_ps.dtype == "int64"
        assert events.step.tolist() == [1, 1, pandas.NA, pandas.NA] and events.step.dtype == "Int64"
        assert events.name[2] == "12345678901234567890"
        steps = run.table("steps")
        assert (steps.duration_us.tolist(), steps.duration_us.dtype, steps.inferred.dtype) == ([100], "float64", "bool")
        kernels = run.table("kernels")
        assert kernels.empty and kernels["count"].dtype == "int64" and kernels.attrs["note"]

        found = run.query("select max(start_ps) + 1 a, 2.0 a, null b, 1e300 c from events")
        assert list(found.columns) == ["a", "a", "b", "c"]
        assert list(map(repr, next(found.itertuples(index=False)))) == [str(10**16 + 1), "2.0", "None", "1e+300"]
        assert run.query("select 1 x union all select 'one'").x.tolist() == [1, "one"]
        assert list(run.query("select name from events where 0").columns) == ["name"]
        assert xplainer.open(logs + "/plugins/profile/a").table("events").id.tolist() == list(range(120_000))
    """
    run(installed("notebook"), logs, program)


def test_errors_say_why_and_leave_the_run_open(installed, logs):
    program = """
        def failure(call, argument):
            try:
                call(argument)
            except Exception as error:
                print(type(error).__name__, error)
        run = xplainer.open(logs)
        failure(run.table, "opz"), failure(run.query, "select nope"), failure(run.query, "select 1\\0")
        failure(run.query, "delete from events"), failure(run.query, "")
        failure(xplainer.open, sys.prefix + "/bin"), failure(xplainer.open, "-nowhere")
        print(len(run.table("events")))
    """
    lines = run(installed("notebook"), logs, program).splitlines()
    assert [line.split()[0] for line in lines] == [*["ValueError"] * 5, *["FileNotFoundError"] * 2, "4"]
    assert 'no table named "opz"' in lines[0] and "no such column: nope" in lines[1]
    assert "no trace was found" in lines[5] and "-nowhere: No such file" in lines[6]


def test_ipython_shows_the_report_as_text(installed, logs):
    program = """
        import json
        from IPython.core.formatters import DisplayFormatter
        print(json.dumps(DisplayFormatter().format(xplainer.open(logs))[0]))
    """
    python = installed("notebook")
    shown = json.loads(run(python, logs, program))
    report = subprocess.run([python.with_name("xplainer"), "report", logs], capture_output=True, text=True).stdout
    assert HOSTILE in report and shown["text/plain"] == report.rstrip()
    assert "&lt;img src=x" in shown["text/html"] and "<img" not in shown["text/html"]


def test_only_frames_need_pandas(installed, logs):
    program = """
        from xplainer import *
        assert open.__module__ != "xplainer._run"
        run = xplainer.open(logs)
        try:
            run.table("ops")
        except ImportError as error:
            print(run, error)
    """
    expected = f"<xplainer run 'b' in '{logs}'> DataFrames need pandas; run `pip install 'xplainer[pandas]'`\n"
    assert run(installed(), logs, program) == expected


ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"


def test_an_interrupted_run_goes_on_and_a_dropped_one_is_unloaded(installed, logs):
    program = f"""
        import os, signal, pandas
        from concurrent.futures import ThreadPoolExecutor
        run = xplainer.open(os.path.relpath(logs))
        os.chdir("/proc")
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            run.query({ENDLESS!r})
        except KeyboardInterrupt:
            print(len(run.table("events")))
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(lambda i: run.query(f"select {{i}} i").i[0], range(40))) == list(range(40))
        del run
        try:
            os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            print("no child")
    """
    assert run(installed("notebook"), logs, program) == "4\nno child\n"


def test_a_query_does_not_outlive_its_asker(installed, logs):
    program = f"""
        import pandas
        run = xplainer.open(logs)
        print(run._conversation._process.pid, flush=True)
        run.query({ENDLESS!r})
    """

    def states() -> set[str]:
        """Of its threads."""
        try:
            return {file.read_text().rpartition(") ")[2][0] for file in Path(f"/proc/{child}/task").glob("*/stat")}
        except (FileNotFoundError, ProcessLookupError):
            return {"?"}

    with subprocess.Popen(command(installed("notebook"), logs, program), stdout=subprocess.PIPE) as asker:
        child = int(asker.stdout.readline())
        try:
            wait_for(lambda: "R" in states(), "the query to start")
        finally:
            asker.kill()
    wait_for(lambda: states() <= {"X", "Z"}, "the program to end")
