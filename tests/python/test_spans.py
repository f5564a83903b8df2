"""Profiler, span and step in programs that use no framework."""

import ast
import itertools
import json
import sys
from pathlib import Path

import pytest

from support import xspace
from support.checkout import ROOT

PS = 1e12
PYTHONS = pytest.mark.parametrize("python", [None, Path("/usr/bin/python3")], ids=["pinned", "debian"])


def less_turns(events: list[xspace.Event]) -> list[xspace.Event]:
    """Any loop that takes a few milliseconds has turns."""
    return [event for event in events if not event.name.startswith("xplainer::turn ")]


def names(*files: Path) -> list[str]:
    return sorted(event.name for file in files for event in less_turns(xspace.read(file).plane("/host:CPU").events()))


def lines_of(file: Path) -> dict[str, list[xspace.Event]]:
    """By name, less the thread's id."""
    lines = xspace.read(file).plane("/host:CPU").lines
    return {line.name.partition("/")[0]: events for line in lines if (events := less_turns(line.events))}


@PYTHONS
def test_planted_sleeps_nest_and_open_in_both_readers(jobs, xplainer, xprof, python):
    job = """
        import json, time
        import xplainer

        bounds = []
        with xplainer.Profiler("logs"):
            for i in range(3):
                with xplainer.step(10 + i):
                    before = time.monotonic()
                    with xplainer.span("sleep"):
                        time.sleep(0.02 * (i + 1))
                    bounds.append(time.monotonic() - before)
        print(json.dumps(bounds))
    """
    bounds = json.loads(jobs.run(job, python=python).stdout)
    sql = """select e.step, p.name, e.duration_ps from events e join events p on p.id = e.parent_id
             where e.name = 'sleep' order by 1"""
    rows = xplainer.tuples(jobs.logs, sql)
    assert [row[:2] for row in rows] == [(10, "train"), (11, "train"), (12, "train")]
    for i, (row, bound) in enumerate(zip(rows, bounds, strict=True)):
        assert 0.02 * (i + 1) * 0.999 <= row[2] / PS <= bound * 1.001
    (file,) = jobs.files()
    shown = [event for event in xprof(file, "trace_viewer@")["trace_viewer@"]["traceEvents"] if event["ph"] == "X"]
    slept = sorted(event["dur"] for event in shown if event["name"] == "sleep")
    assert slept == pytest.approx(sorted(row[2] / 1e6 for row in rows))


@PYTHONS
def test_arguments_names_and_misuse(jobs, python):
    job = r"""
        import fractions, pickle, sys
        import xplainer

        class Broken:
            def __str__(self):
                raise RuntimeError

        def raises(kind, function, *args, **kwargs):
            try:
                function(*args, **kwargs)
            except kind as error:
                return str(error)
            raise AssertionError

        with xplainer.span("too early"), xplainer.step(1):
            pass
        with xplainer.Profiler("logs"):
            half = fractions.Fraction(1, 2)
            with xplainer.span("é\udcff", i=-3, huge=2**70, real=half, name="x", shape=(1, 2), broken=Broken()):
                pass
            with pickle.loads(pickle.dumps(xplainer.step(name="eval", epoch=4))):
                pass
            failing = pickle.loads(pickle.dumps(xplainer.span("failing")))(lambda: 1 / 0)
            raises(ZeroDivisionError, failing)
            before = sys.getrefcount(None)
            for _ in range(10_000):
                with xplainer.span("many", value=None):
                    pass
            assert abs(sys.getrefcount(None) - before) < 1000
        raises(TypeError, xplainer.span, 5)
        raises(TypeError, xplainer.step, "five")
        raises(ValueError, xplainer.mark, "done")
        assert '"level"' in raises(ValueError, xplainer.Profiler("logs", levle="L0").start)
        assert "job.py" in raises(ValueError, xplainer.Profiler("job.py/logs").start)
        xplainer.Profiler().stop()
    """
    jobs.run(job, python=python)
    space = xspace.read(*jobs.files())
    expected = {"i": -3, "huge": str(2**70), "real": 0.5, "name": "x", "shape": "(1, 2)", "broken": "?"}
    assert space.events("é\\udcff")[0].stats == expected
    (step,) = space.events("eval")
    assert (step.stats["step_num"], step.stats["epoch"], "name" in step.stats) == (2, 4, False)
    assert space.events("failing")[0].stats == {"error": "ZeroDivisionError"}
    assert (len(space.events("many")), space.events("too early")) == (10_000, [])


def test_decorators_keep_each_kind_of_function_whole(jobs):
    job = """
        import asyncio, contextlib, inspect, time
        import xplainer

        @xplainer.span
        def plain(x):
            "Its text."
            time.sleep(0.01)
            return x

        @xplainer.span("coroutine", kind="async")
        async def coroutine():
            await asyncio.sleep(0.01)
            return 2

        @xplainer.span("generator")
        def generator():
            time.sleep((yield 3))
            yield 4

        @contextlib.asynccontextmanager
        @xplainer.span("async generator")
        async def forgiving():
            try:
                yield 5
            except KeyError:
                await asyncio.sleep(0.01)

        async def main():
            async with forgiving() as five:
                raise KeyError
            return await coroutine(), five

        with xplainer.Profiler("logs"):
            items = generator()
            assert (plain(1), next(items), items.send(0.01), list(items), asyncio.run(main())) == (1, 3, 4, [], (2, 5))
        assert plain.__doc__ == "Its text." and inspect.iscoroutinefunction(coroutine)
    """
    jobs.run(job)
    events = xspace.read(*jobs.files()).plane("/host:CPU").events()
    assert sorted(event.name for event in events) == ["async generator", "coroutine", "generator", "plain"]
    assert all(event.duration_ps / PS > 0.009 for event in events)


def test_profilers_that_overlap_each_get_their_own_window(jobs):
    job = """
        import threading
        import xplainer

        def mark(name):
            with xplainer.span(name):
                pass

        first, second = xplainer.Profiler("first"), xplainer.Profiler("second", level="L0")
        first.start()
        mark("a")
        thread = threading.Thread(target=second.start)
        thread.start()
        thread.join()
        mark("b")
        with xplainer.Profiler("third"):
            mark("c")
        first.stop()
        mark("d")
        second.stop()
        mark("e")
    """
    jobs.run(job)
    assert ["".join(names(*jobs.files(name))) for name in ("first", "second", "third")] == ["abc", "bcd", "c"]


def test_threads_share_one_span_object_and_keep_their_names(jobs):
    job = """
        import threading
        import xplainer

        shared = xplainer.span("shared")
        turns = [threading.Event() for _ in range(6)]

        def work(enter, leave):
            turns[enter].wait()
            with shared:
                turns[enter + 1].set()
                turns[leave].wait()
                with xplainer.span("inner"):
                    pass
            if leave < 5:
                turns[leave + 1].set()

        with xplainer.Profiler("logs"):
            threads = [threading.Thread(target=work, args=(i, (4, 3, 5)[i]), name=f"worker {i}") for i in range(3)]
            for thread in threads:
                thread.start()
            turns[0].set()
            for thread in threads:
                thread.join()
    """
    jobs.run(job)
    lines = lines_of(*jobs.files())
    assert sorted(lines) == ["worker 0", "worker 1", "worker 2"]
    pairs = [sorted(lines[f"worker {i}"], key=lambda event: event.name) for i in (1, 0, 2)]
    ends = [event.end_ps for pair in pairs for event in pair]
    assert ends == sorted(ends)


@PYTHONS
def test_concurrent_tasks_get_lines_that_are_reused(jobs, python):
    job = """
        import asyncio
        import xplainer

        async def task(number):
            with xplainer.span("outer", task=number):
                await asyncio.sleep(0.001)
                with xplainer.span("inner", task=number):
                    await asyncio.sleep(0.001 * (number % 4))

        async def main():
            for wave in range(5):
                await asyncio.gather(*(task(4 * wave + i) for i in range(4)))

        with xplainer.Profiler("logs"), xplainer.span("run"):
            asyncio.run(main())
    """
    jobs.run(job, python=python)
    lines = lines_of(*jobs.files())
    assert [event.name for event in lines.pop("python3" if python else Path(sys.executable).name)] == ["run"]
    assert sorted(lines) == [f"asyncio tasks {i}" for i in (1, 2, 3, 4)]
    for events in lines.values():
        events.sort(key=lambda event: event.start_ps)
        outers, inners = events[::2], events[1::2]
        assert len(outers) == 5 and all(a.end_ps <= b.start_ps for a, b in itertools.pairwise(outers))
        assert all(a.stats == b.stats and b.end_ps <= a.end_ps for a, b in zip(outers, inners, strict=True))


def test_requests_are_followed_across_tasks_threads_and_batches(jobs, xplainer):
    jobs.run(ROOT / "docs/examples/serving.py", "logs")
    sql = """select name, value, start_ps, start_ps + duration_ps from events join args on event_id = id
             where key = 'request_id' order by start_ps"""
    rows = xplainer.tuples(jobs.logs, sql)
    for request in "r0", "r1", "r2", "r3":
        whole, *parts = (row for row in rows if row[1] == request)
        story = [row[0].removeprefix("xplainer::") for row in (whole, *parts)]
        assert story == ["request", "tokenize", "queued", "dequeued", "batch", "token", "token", "token"]
        assert all(part[3] <= whole[3] for part in parts)
    assert xplainer.tuples(jobs.logs, "select count(*) from events where name = 'batch'") == [(2,)]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_join_the_run(jobs, xplainer, method):
    job = """
        import multiprocessing, sys
        import xplainer

        def work(name):
            with xplainer.span(name):
                pass

        if __name__ == "__main__":
            context = multiprocessing.get_context(sys.argv[1])
            with context.Pool(1) as early:
                early.apply(work, ["before"])
                with xplainer.Profiler("logs"):
                    early.apply(work, ["old worker"])
                    process = context.Process(target=work, args=["process"])
                    process.start()
                    process.join()
                    with context.Pool(1) as pool:  # whose workers are ended by SIGTERM
                        pool.apply(work, ["pool"])
                    work("parent")
                early.apply(work, ["after"])
    """
    jobs.run(job, method)
    assert xplainer.tuples(jobs.logs, "select name from events where kind = 'host' order by start_ps") == [
        (name,) for name in ("old worker", "process", "pool", "parent")
    ]
    assert jobs.files(pattern="*.partial") == []


def test_a_forked_child_leaves_its_parents_profiler_alone(jobs):
    job = """
        import os, subprocess
        import xplainer

        with xplainer.Profiler("logs"), xplainer.span("parent"):
            subprocess.run(["true"], preexec_fn=os.getpid)
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
            else:
                with xplainer.Profiler("own"), xplainer.span("child"):
                    pass
    """
    jobs.run(job)
    assert sorted(map(names, jobs.files())) == [["child"], ["parent"]]
    assert names(*jobs.files("own")) == ["child"]


@pytest.mark.parametrize(
    ("ending", "status", "reason"),
    [
        ("with contextlib.suppress(KeyError), xplainer.Profiler('other'): raise KeyError", 0, None),
        ("1 / 0", 1, "exception"),
        ("threading.Thread(target=lambda: 1 / 0).start()", 0, "exception"),
        ("assert xplainer.save_flight('asked')", 0, "asked"),
        ("raise SystemExit(3)", 3, None),
    ],
)
def test_flight_recordings(jobs, ending, status, reason):
    job = f"""
        import contextlib, threading
        import xplainer

        xplainer.Profiler("logs", run="job", flight=60).start()
        with xplainer.span("last words"):
            pass
        {ending}
    """
    result = jobs.run(job, status=status)
    assert ("ZeroDivisionError" in result.stderr) == (reason == "exception")
    saved = [(file.parent.name, names(file)) for file in jobs.files()]
    assert saved == ([(f"job_{reason}", ["last words"])] if reason else [])


def test_an_exception_that_leaves_a_flight_recorder_is_saved_once(jobs):
    job = """
        import xplainer
        with xplainer.Profiler("logs", run="job", flight=60), xplainer.span("failing"):
            1 / 0
    """
    jobs.run(job, status=1)
    assert [(file.parent.name, names(file)) for file in jobs.files()] == [("job_exception", ["failing"])]


@PYTHONS
def test_l2_records_calls_and_collections(jobs, xplainer, python):
    job = """
        import gc, sys, threading, time
        import xplainer

        def nap():
            time.sleep(0.02)
        def fail():
            nap()
            raise KeyError
        def count():
            yield 1
        def outer():
            try:
                fail()
            except KeyError:
                list(count())
            gc.collect()

        with xplainer.Profiler("quiet"), xplainer.Profiler("logs", level="L2"):
            outer()
            (thread := threading.Thread(target=nap)).start()
            thread.join()
        nap()
        assert sys.getprofile() is None and not gc.callbacks
    """
    jobs.run(job, python=python)
    sql = """select e.name, p.name parent, e.kind, e.duration_ps >= 2e10
             from events e left join events p on p.id = e.parent_id
             where e.name like '$job.py%' or (e.name = 'Garbage collection' and p.name like '$job.py%' and
             e.id in (select event_id from args where key = 'generation' and value = 2)) order by e.start_ps"""
    rows = xplainer.tuples(jobs.logs, sql)
    nap, fail, count, outer = "$job.py:5 nap", "$job.py:7 fail", "$job.py:10 count", "$job.py:12 outer"
    assert rows[:3] == [(outer, None, "python", 1), (fail, outer, "python", 1), (nap, fail, "python", 1)]
    assert [row[:2] for row in rows[3:6]] == [(count, outer), (count, outer), ("Garbage collection", outer)]
    assert [(row[0], row[1].split()[-1]) for row in rows[6:]] == [(nap, "Thread.run")]
    assert not [name for name in names(*jobs.files("quiet")) if name[0] in "$G"]


@PYTHONS
def test_samples_weigh_the_time_in_each_function(jobs, python):
    job = """
        import threading, time
        import xplainer

        def wait():
            time.sleep(0.4)
        def spin():
            until = time.monotonic() + 0.4
            while time.monotonic() < until: pass

        with xplainer.Profiler("logs", level="L2", mode="sample", rate=200):
            start = time.monotonic()
            (thread := threading.Thread(target=wait, name="waiter")).start()
            spin()
            thread.join()
            print(time.monotonic() - start)
    """
    elapsed = float(jobs.run(job, python=python).stdout)
    space = xspace.read(*jobs.files())
    samples = [event.stats for event in space.events() if "python_stack" in event.stats]
    path = jobs.folder / "job.py"
    for ending in f"\nwait ({path}:6)", f"<module> ({path}:14)\nspin ({path}:9)":
        seconds = sum(sample["weight_ns"] for sample in samples if sample["python_stack"].endswith(ending)) / 1e9
        assert 0.1 < seconds < 2 * elapsed
    assert not [sample for sample in samples if "sampler.py" in sample["python_stack"]]
    assert not [event for event in space.events() if event.name.startswith("$")]


def test_autostart_needs_only_the_import(jobs):
    job = """
        import xplainer
        def work():
            with xplainer.span("work"):
                pass
        work()
    """
    jobs.run(job, XPLAINER_AUTOSTART="1", XPLAINER_LEVEL="L2")
    assert {"work", "$job.py:3 work"} <= set(names(*jobs.files()))


@PYTHONS
def test_a_delayed_capture_traces_calls_until_it_ends(jobs, python):
    job = """
        import glob, time
        import xplainer
        def tick():
            time.sleep(0.001)
        with xplainer.Profiler("logs", level="L2", delay=0.1, duration=0.5):
            while not glob.glob("logs/plugins/profile/*/*.pb"):
                tick()
    """
    jobs.run(job, python=python)
    assert "$job.py:4 tick" in names(*jobs.files())


def test_only_a_job_loads_the_collector(jobs, tmp_path):
    probe = "\nprint('libxplainer' in open('/proc/self/maps').read())"
    programs = {
        "import xplainer": "True",
        "from xplainer import span": "True",
        "import sys, xplainer._native; assert 'xplainer._job' in sys.modules": "True",
        "import xplainer._tensorboard.roots": "False",
        "import importlib; importlib.import_module('xplainer._program')": "False",
        "import runpy; runpy.run_module('xplainer._program')": "False",
        "import xplainer._program; xplainer.span": "True",
    }
    assert {program: jobs.run(program + probe).stdout.strip() for program in programs} == programs


@PYTHONS
def test_the_boot_folder_loads_the_package_and_the_real_sitecustomize(jobs, python):
    (jobs.folder / "site").mkdir()
    (jobs.folder / "site/sitecustomize.py").write_text("ORIGIN = 'real'")
    job = """
        import sitecustomize, sys
        def work():
            assert sitecustomize.ORIGIN == "real" and not [folder for folder in sys.path if folder.endswith("_boot")]
        work()
    """
    path = f"{jobs.packages}/xplainer/_boot:{jobs.folder}/site"
    result = jobs.run(job, python=python, PYTHONPATH=path, XPLAINER_AUTOSTART="1", XPLAINER_LEVEL="L2")
    assert "Error" not in result.stderr
    assert "$job.py:3 work" in names(*jobs.files())


def test_old_pythons_can_parse_the_boot_file():
    ast.parse((ROOT / "python/xplainer/_boot/sitecustomize.py").read_text(), feature_version=(3, 4))


@PYTHONS
def test_captures_threads_and_forks_all_at_once(jobs, xplainer, python):
    job = """
        import os, threading
        import xplainer

        def record(index):
            for turn in range(6):
                options = ({"level": "L2"}, {"mode": "sample", "rate": 1000}, {"delay": 0.001, "duration": 0.002})
                with xplainer.Profiler(f"other{index}", **options[(index + turn) % 3]), xplainer.step():
                    with xplainer.request(turn), xplainer.span("work", turn=[turn]):
                        xplainer.mark("token")

        with xplainer.Profiler("logs", level="L0"):
            threads = [threading.Thread(target=record, args=[index]) for index in range(3)]
            for thread in threads:
                thread.start()
            for _ in range(6):
                if not (child := os.fork()):
                    with xplainer.span("child"):
                        pass
                    os._exit(0)
                assert os.waitpid(child, 0)[1] == 0
            for thread in threads:
                thread.join()
    """
    result = jobs.run(job, python=python, PYTHONMALLOC="debug")
    assert "Traceback" not in result.stderr
    counts = dict(xplainer.tuples(jobs.logs, "select name, count(*) from events group by 1"))
    assert (counts["work"], counts["child"]) == (18, 6)


def test_default_windows_end_sooner_when_steps_are_slow(jobs):
    job = """
        from xplainer._job.capture import Capture
        from xplainer._job.schedule import Schedule, Turn

        def recorded(starts, **given):
            options = dict.fromkeys(("skip", "steps", "every", "window", "window_mb"), "") | given
            schedule = Schedule(Capture(0, "", "", 0, options, True), waits_for_steps=False)
            windows = [(schedule.step_begins(start, Turn(None, 0, True), 0), schedule.window) for start in starts]
            return [i for i, (_, window) in enumerate(windows) if window is not None]

        assert recorded(range(1, 300, 30)) == [0, 1, 2]
        assert recorded([1, *range(500, 540, 2)]) == [0, 1, 2, 3]  # the first compiles, and is not counted
        assert recorded([1, *(500 + i / 4 for i in range(20))]) == [0, 1, 2, 3, 4, 5, 6]
        assert recorded(range(1, 300, 30), steps="5") == [0, 1, 2, 3, 4]
        assert recorded(range(1, 300, 30), skip="1", every="5") == [1, 2, 3, 6, 7, 8]
    """
    jobs.run(job)
