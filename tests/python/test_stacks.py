"""The stacks that a default capture samples, and the lines of code that it stores."""

import collections
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support import xspace
from support.checkout import ROOT, env_prefix
from support.scripts import capture

OTHERS = [pytest.param(f"python3.{minor}", marks=pytest.mark.long) for minor in (10, 13, 14, 15)]
PYTHONS = pytest.mark.parametrize("python", [None, Path("/usr/bin/python3"), *OTHERS], ids=str)


def samples_of(run):
    files = run.logs.glob("plugins/profile/*/*.xplane.pb")
    return [event.stats for file in files for event in xspace.read(file).events() if "weight_ns" in event.stats]


def seconds_by_state(run, mark):
    times = collections.Counter()
    for sample in samples_of(run):
        if f"({run.marked(mark)[0]})" in sample["python_stack"]:
            times[sample["thread_state"]] += sample["weight_ns"] / 1e9
    return times


@pytest.mark.long
def test_a_long_job_is_sampled_less_often_and_keeps_its_times(xplainer, tmp_path):
    script = """
        import time
        time.sleep(6)
        until = time.monotonic() + 2
        while time.monotonic() < until: pass  # LATE
    """
    run = capture(xplainer, tmp_path, script)
    late = [sample for sample in samples_of(run) if f"({run.marked('# LATE')[0]})" in sample["python_stack"]]
    assert 10 <= len(late) <= 45
    assert sum(sample["weight_ns"] for sample in late) == pytest.approx(2e9, rel=0.15)


@PYTHONS
def test_each_line_gets_its_time_and_state(xplainer, tmp_path, python):
    script = """
        import gc, os, socket, subprocess, threading, time

        def größe(seconds):
            until = time.monotonic() + seconds
            while time.monotonic() < until: pass  # SPIN

        def repeat(function, seconds=0.3):
            until = time.monotonic() + seconds
            while time.monotonic() < until: function()

        größe(0.3)
        time.sleep(0.3)  # SLEEP
        ours, theirs = socket.socketpair()
        threading.Timer(0.3, theirs.send, [b"x"]).start()
        ours.recv(1)  # SOCKET
        threading.Event().wait(0.3)  # LOCK
        subprocess.run(["sleep", "0.3"])  # CHILD
        file, block = os.open("data", os.O_RDWR | os.O_CREAT), bytearray(4 << 20)
        repeat(lambda: os.pwrite(file, block, 0))  # WRITE
        repeat(lambda: os.preadv(file, [block], 0))  # READ
        heap = [[] for _ in range(300_000)]
        repeat(gc.collect)  # GC
        threading.Thread(target=größe, args=[0.5]).start()
        repeat(lambda: time.sleep(1e-4))  # GIL
    """
    run = capture(xplainer, tmp_path, script, env=python)
    expected = {"SPIN": "running", "SLEEP": "sleeping", "SOCKET": "socket", "LOCK": "lock", "CHILD": "child_process"}
    for mark, state in (expected | {"WRITE": "writing", "READ": "reading", "GC": "garbage_collection"}).items():
        times = seconds_by_state(run, f"# {mark}")
        assert times.most_common(1)[0][0] == state, (mark, times)
        assert times.total() > 0.2, mark
    assert seconds_by_state(run, "# GIL")["gil"] > 0.1
    assert any(f"\ngröße ({run.script}:" in sample["python_stack"] for sample in samples_of(run))


def test_the_gil_does_not_bias_the_samples(xplainer, tmp_path):
    script = """
        import time
        asleep, start = 0, time.monotonic()
        for step in range(150):
            until = time.monotonic() + 0.008
            while time.monotonic() < until: pass
            before = time.monotonic()
            time.sleep(0.002)  # SLEEP
            asleep += time.monotonic() - before
        print(asleep / (time.monotonic() - start), time.monotonic() - start)
    """
    run = capture(xplainer, tmp_path, script)
    share, seconds = map(float, run.stdout.split())
    assert seconds_by_state(run, "# SLEEP").total() / seconds == pytest.approx(share, abs=0.1)


@PYTHONS
def test_the_layouts_are_those_of_the_headers(tmp_path, python):
    executable = env_prefix(python) / "bin/python" if isinstance(python, str) else python or sys.executable
    ask = "import sys, sysconfig; print(sys.version_info.minor, sysconfig.get_path('include'))"
    minor, include = subprocess.check_output([executable, "-c", ask], text=True).split()
    old, is_direct = minor == "10", minor not in ("11", "12")
    code, instruction = ("f_code", "prev_instr") if int(minor) < 13 else ("f_executable", "instr_ptr")
    frame = (
        [code, "f_back", "f_lasti", "0", "f_localsplus"]
        if old
        else [code, "previous", instruction, "owner", "localsplus"]
    )
    fields = {
        "PyThreadState": ["thread_id", "frame" if old else "current_frame" if is_direct else "cframe"],
        "_PyCFrame": ["-1" if is_direct else "current_frame"],
        "PyFrameObject" if old else "_PyInterpreterFrame": frame,
        "PyCodeObject": [
            *("co_name" if old else "co_qualname", "co_filename", "co_linetable", "co_firstlineno"),
            "0" if old else "co_code_adaptive",
        ],
    }
    offsets = [name if name[-1].isdigit() else f"offsetof({of}, {name})" for of in fields for name in fields[of]]
    offsets += ["sizeof(PyASCIIObject)", "sizeof(PyCompactUnicodeObject)"]
    header = "frameobject.h" if old else f"internal/pycore_{'frame' if int(minor) < 14 else 'interpframe_structs'}.h"
    prints = "".join(f'printf("%d ", (int)({offset}));' for offset in offsets)
    includes = "".join(f"#include <{name}>\n" for name in ("Python.h", "stddef.h", header))
    (tmp_path / "offsets.c").write_text(f"{includes}int main(void) {{ {prints} }}")
    flags = ["-DPy_BUILD_CORE", f"-I{include}", f"-I{include}/internal"]
    subprocess.run(["cc", *flags, "offsets.c", "-o", "offsets"], cwd=tmp_path, check=True)
    row = re.search(rf"^ +\{{{minor}, (.*)", (ROOT / "collectors/python/frames.c").read_text(), re.MULTILINE)[1]
    assert re.findall(r"-?\d+", row) == subprocess.check_output([tmp_path / "offsets"], text=True).split()


def test_stacks_that_change_under_the_sampler_do_no_harm(xplainer, tmp_path):
    script = """
        import threading, time

        def dive(depth):
            return depth and dive(depth - 1) + 1

        def churn():
            code = "def f(n): return [dive(i) for i in range(n)]\\nf(60)"
            exec(compile(code, f"made{time.time()}.py", "exec"), globals())
            dive(900)

        until = time.monotonic() + 1.5
        while time.monotonic() < until:
            threads = [threading.Thread(target=churn) for _ in range(4)]
            for thread in threads: thread.start()
            for thread in threads: thread.join()
        print("done")
    """
    run = capture(xplainer, tmp_path, script, XPLAINER_RATE="5000", XPLAINER_MODE="sample")
    stacks = [sample["python_stack"] for sample in samples_of(run) if "python_stack" in sample]
    assert run.stdout == "done\n"
    assert {line for stack in stacks for line in re.findall(r"dive \(.*:(\d+)\)", stack)} <= {"4", "5"}
    assert any("dive (" in stack for stack in stacks)


def test_torn_frames_do_no_harm(xplainer, tmp_path):
    """Python never looks at the spare thread state, so its frames may hold anything. The offsets are those of 3.12."""
    script = """
        import ctypes, time
        from ctypes import addressof, c_uint64, c_void_p, pythonapi

        def stand_in(): pass

        def copy(original, words):
            kept.append((c_uint64 * words).from_buffer_copy(ctypes.string_at(id(original), 8 * words)))
            return kept[-1]

        def make_frame():
            real = stand_in.__code__
            code, name, lines = copy(real, 25), copy(real.co_qualname, 7), copy(real.co_linetable, 5)
            code[16], code[17] = addressof(name), addressof(lines)
            kept.append(frame := (c_uint64 * 10)(addressof(code)))
            frame[7] = addressof(code) + 192
            return frame, code, name, lines

        def show(frame, seconds):
            current.value = addressof(frame)
            time.sleep(seconds)

        kept = []
        pythonapi.PyInterpreterState_Get.restype = pythonapi.PyThreadState_New.restype = c_void_p
        state = pythonapi.PyThreadState_New(c_void_p(pythonapi.PyInterpreterState_Get()))
        current = c_uint64.from_address(c_uint64.from_address(state + 56).value)
        show(make_frame()[0], 0.2)
        for part, words in enumerate(map(len, make_frame())):
            for word in range(words):
                for value in 0, 1, 4095, 2**31, 2**47 - 8, 2**63 - 8, 2**63, -4096, -64, -8, -1, None:
                    parts = make_frame()
                    parts[part][word] = addressof(parts[part]) if value is None else value
                    show(parts[0], 0.001)
        current.value = 0
        print("done")
    """
    run = capture(xplainer, tmp_path, script, XPLAINER_RATE="5000", XPLAINER_MODE="sample")
    assert run.stdout == "done\n"
    assert any(sample.get("python_stack", "").startswith("stand_in (") for sample in samples_of(run))


def install(folder, name, text, origin=None):
    (folder / name).mkdir(parents=True)
    (folder / name / "__init__.py").write_text(text)
    (record := folder / f"{name}-1.0.dist-info").mkdir()
    (record / "RECORD").write_text(f"{name}/__init__.py,,\n")
    if origin:
        (record / "direct_url.json").write_text(origin)


def test_libraries_are_told_from_the_users_code_wherever_they_are(xplainer, tmp_path):
    waits = "import time\ndef wait():\n    time.sleep(0.15)\n"
    install(tmp_path / "vendored", "theirs", waits)
    install(tmp_path / "site-packages", "wheel_of_theirs", waits)
    install(tmp_path / "site-packages", "mine", waits, '{"dir_info": {}, "url": "file:///project"}')
    script = """
        import xplainer, theirs, wheel_of_theirs, mine
        with xplainer.Profiler("own"):
            theirs.wait()  # THEIRS
            wheel_of_theirs.wait()  # THEIRS
            mine.wait()
    """
    folder = tmp_path / "lib/python-project"
    run = capture(xplainer, folder, script, PYTHONPATH=f"{tmp_path}/vendored:{tmp_path}/site-packages")
    lines = xplainer.tuples(folder / "own", "select file || ':' || line from lines where sampled_us > 5e4")
    assert {line for (line,) in lines} == {*run.marked("# THEIRS"), f"{tmp_path}/site-packages/mine/__init__.py:3"}


def test_stored_lines_have_no_strings_or_comments(xplainer, tmp_path):
    script = '''
        import time
        def call(*args, **keywords): time.sleep(0.01)
        NEVER_RUN = lambda: formula_of_ours(3)
        NOTE = """\\
        batch_size = fifth-secret
        """
        batch_size = f"{dict().get("K", "sixth-secret")}"
        for step in range(20):
            call(f"first-secret{step}", 'it\\'s second-secret', """third-secret
            still third-secret""", mode="float64")  # fourth-secret
    '''
    run = capture(xplainer, tmp_path, script)
    stored = b"".join(file.read_bytes() for file in run.logs.glob("plugins/profile/*/*"))
    assert b"-secret" not in stored
    assert b"formula_of_ours" not in stored
    assert """call("…", '…', "…\"""".encode() in stored
    assert 'batch_size = "…"'.encode() in stored
    assert run.advice[0]["code"] == "def call(*args, **keywords): time.sleep(0.01)"


def test_an_argument_that_recompiles_is_stored_without_its_text(xplainer, tmp_path):
    script = """
        import jax
        step = jax.jit(lambda x, text: x + 1, static_argnums=1)
        for i in range(6):
            step(1.0, f"{i}-secret" * 40)
    """
    run = capture(xplainer, tmp_path, script, env="jax")
    assert b"-secret" not in b"".join(file.read_bytes() for file in run.logs.glob("plugins/profile/*/*"))
    assert "`text` changed from the value '…'" in run.advice[0]["evidence"]


def test_looking_for_padding_changes_nothing(xplainer, tmp_path):
    script = """
        import torch
        table, ids = torch.nn.Embedding(9, 4), torch.ones(4, 32, dtype=torch.long)
        for step in range(3):
            table(torch.nested.nested_tensor([ids[0], ids[1, :5]]))
            table(ids)
        print(len(ids.resize_(400, 32)))
    """
    assert capture(xplainer, tmp_path, script, env="pytorch").stdout == "400\n"
