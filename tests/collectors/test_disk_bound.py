"""The option disk_mb: what a capture gives up as its room runs out, and that it says so."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import xspace
from support.jobs import Jobs

MIB = 2**20


def size_of(logs: Path) -> int:
    return sum(file.stat().st_size for file in logs.glob("plugins/profile/*/*"))


def cutoffs(logs: Path) -> set[str]:
    warnings = [text for file in logs.rglob("*.xplane.pb") for text in xspace.read(file).warnings]
    return {text.split()[3].strip(",") for text in warnings if "disk_mb" in text}


def test_python_calls_stop_first_and_steps_and_spans_go_on(xplainer, tmp_path):
    script = """if True:
        import time, xplainer
        def tiny(): pass
        def train():
            for i in range(40):
                with xplainer.step(i), xplainer.span("work"):
                    for _ in range(10_000): tiny()
                    time.sleep(0.01)
        train()"""
    result = xplainer.run(
        "capture", "--logdir", tmp_path, "--level", "L2", "--disk-mb", 8, sys.executable, "-c", script
    )
    assert result.returncode == 0 and "xplainer stopped recording Python calls" in result.stderr
    assert cutoffs(tmp_path) == {"Python"} and size_of(tmp_path) < 4 * MIB
    assert xplainer.tuples(tmp_path, "SELECT count(*) FROM events WHERE name = 'work'") == [(40,)]
    assert len(xplainer.table(tmp_path, "steps")) == 40
    assert "within 8 MB on disk" in str(xplainer.table(tmp_path, "problems"))


def test_steps_outlast_the_programs_own_spans(xplainer, looping, tmp_path):
    """The last eighth, which is kept for steps, must be more than the write by which spans may pass their share."""
    job = f"sleep 5 | {looping} 6000"
    xplainer.output("capture", "--logdir", tmp_path, "--level", "L0", "--disk-mb", 16, "sh", "-c", job)
    assert cutoffs(tmp_path) == {"the"} and size_of(tmp_path) < 16 * MIB
    ((last_with_work,),) = xplainer.tuples(tmp_path, "SELECT max(step) FROM events WHERE name = 'work'")
    assert xplainer.table(tmp_path, "steps")[-1]["step"] > last_with_work


def test_children_share_the_bound_and_an_earlier_capture_takes_none_of_it(xplainer, unmodified, tmp_path):
    job = f"for i in 1 2 3 4 5 6; do {unmodified} churn 20000; done"
    options = "--logdir", tmp_path, "--run", "run", "--level", "L2", "--disk-mb", 16
    xplainer.output("capture", *options, "sh", "-c", job)
    first = size_of(tmp_path)
    assert 3 * MIB < first < 12 * MIB
    xplainer.output("capture", *options, "sh", "-c", job)
    assert size_of(tmp_path) - first > 3 * MIB


def test_brief_children_add_nothing_once_the_room_is_gone_and_do_not_repeat_the_warning(xplainer, unmodified, tmp_path):
    job = f"for i in $(seq 40); do {unmodified} churn 1000; done"
    result = xplainer.run("capture", "--logdir", tmp_path, "--level", "L2", "--disk-mb", 4, "sh", "-c", job)
    assert MIB < size_of(tmp_path) < 2 * MIB
    assert 1 <= sum(line.startswith("xplainer stopped") for line in result.stderr.splitlines()) <= 2


def test_children_that_a_program_enrols_share_its_bound(build_dir, tmp_path):
    jobs = Jobs(build_dir, tmp_path)
    jobs.run("""
        import subprocess, sys, xplainer
        child = "import xplainer\\nfor _ in range(100_000):\\n    with xplainer.span('work'): pass"
        with xplainer.Profiler("logs", level="L0", disk_mb=3):
            for _ in range(6):
                subprocess.run([sys.executable, "-c", child], check=True)
    """)
    assert 2 * MIB < size_of(jobs.logs) < 4 * MIB


@pytest.mark.parametrize(
    ("options", "megabytes", "has_room"), [([], 700, 1), ([], 800, 0), (["disk_mb", "0"], 5000, 1)]
)
def test_a_frameworks_files_count_against_the_default(library, tmp_path, options, megabytes, has_room):
    script = """if True:
        import ctypes, os, sys, time
        library, megabytes, *options = sys.argv[1:]
        collector = ctypes.CDLL(library)
        collector.xp_capture_start.restype = ctypes.c_void_p
        words = [word.encode() for word in ["run", "run", *options]]
        capture = ctypes.c_void_p(collector.xp_capture_start((ctypes.c_char_p * 5)(*words)))
        time.sleep(0.02)  # files are dated by a coarser clock
        for host, size in (os.uname().nodename, int(megabytes)), ("another", 9000):
            with open(f"logs/plugins/profile/run/{host}_p1.pt.trace.json", "w") as sparse:
                sparse.truncate(size << 20)
        print(collector.xp_capture_has_room(capture) & 1)
        collector.xp_capture_stop(capture)"""
    command = [sys.executable, "-c", script, library, str(megabytes), *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert int(done.stdout) == has_room
    assert cutoffs(tmp_path) == (set() if has_room else {"ops"})
    assert ("within 1024 MB" in done.stderr) != has_room


def test_a_full_capture_stops_growing_and_ends_where_it_stopped(library, tmp_path):
    script = """if True:
        import ctypes, sys, time
        collector = ctypes.CDLL(sys.argv[1])
        for i in range(300_000):
            collector.xp_counter_set(b"loss", 0, ctypes.c_double(i))
        time.sleep(2)"""
    variables = {"XPLAINER_AUTOSTART": "1", "XPLAINER_DISK_MB": "1", "XPLAINER_LOGDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script, library], env=os.environ | variables, check=True)
    assert "steps" in cutoffs(tmp_path) and size_of(tmp_path) < 2 * MIB
    (file,) = tmp_path.rglob("*.xplane.pb")
    space = xspace.read(file)
    times = space.plane("Task Environment").stats
    last_ps = space.counters()["loss"][-1].start_ps
    assert times["profile_stop_time"] - times["profile_start_time"] < last_ps / 1000 + 1e9


def test_a_flight_recorder_stops_saving_stalls_but_saves_what_is_asked_for(build_dir, tmp_path):
    jobs = Jobs(build_dir, tmp_path)
    done = jobs.run("""
        import glob, os, signal, time, xplainer
        with xplainer.Profiler("logs", run="run", level="L0", flight=0.1, disk_mb=1):
            for i in range(16 * 9):
                with xplainer.step(i):
                    if i % 16 == 15:
                        time.sleep(0.3)
                        for j in range(4000):
                            with xplainer.span(f"{j:0100}" + str(i)): pass
            os.kill(os.getpid(), signal.SIGUSR2)
            while not glob.glob("logs/*/*/run_signal/*.pb"):
                time.sleep(0.05)
    """)
    assert "saves no more stalls" in done.stderr
    assert sum(file.stat().st_size for file in jobs.logs.glob("*/*/run_step*/*")) < 3 * MIB
