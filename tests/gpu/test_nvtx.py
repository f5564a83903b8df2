"""NVTX by injection, from NVIDIA's own headers and Python package. No GPU is involved."""

import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from support import xspace
from support.checkout import ROOT, env_prefix
from support.jobs import Jobs

MS = 10**9
WIDE = "wide é中😀"


@pytest.fixture(scope="module")
def annotated(build_dir):
    return build_dir / "tests/gpu/annotated"


def capture(xplainer, folder, *command, flags=()):
    result = xplainer.run("capture", "--logdir", folder, *flags, "--", *command)
    assert result.returncode == 0, result.stderr
    return only_file(folder)


def only_file(folder: Path) -> Path:
    (file,) = folder.glob("plugins/profile/*/*")
    return file


@pytest.fixture(scope="module")
def trace(xplainer, annotated, tmp_path_factory):
    return capture(xplainer, tmp_path_factory.mktemp("logs"), annotated)


def test_ranges_nest_and_last_as_long_as_their_sleeps(xplainer, trace):
    sql = "SELECT e.name, p.name AS parent FROM events e JOIN events p ON p.id = e.parent_id"
    assert {(WIDE, "outer"), ("mark", WIDE), ("wide mark", "outer")} <= set(xplainer.tuples(trace, sql))
    space = xspace.read(trace)
    assert space.events(WIDE)[0].duration_ps >= 30 * MS
    assert space.events("mark")[0].duration_ps == 0
    assert len(space.events("(unnamed)")) == 2
    assert not [event.name for event in space.events() if "unfinished" in event.stats]
    assert space.warnings == []


def test_each_domain_has_its_own_stack(trace):
    space = xspace.read(trace)
    (first,), (second,) = space.events("registered"), space.events("second")
    assert first.stats == {"nvtx_domain": "library", "nvtx_category": 7, "payload": 2.5}
    assert first.start_ps <= second.start_ps <= first.end_ps <= second.end_ps - 10 * MS


def test_a_range_ends_in_another_thread_that_has_its_name(xprof, trace):
    lines = {line.name.split("/")[0]: line for line in xspace.read(trace).plane("/host:CPU").lines}
    (across,) = [event for event in lines["annotated"].events if event.name == "across threads"]
    (load,) = [event for event in lines["loader"].events if event.name == "load"]
    assert across.start_ps <= load.start_ps and load.start_ps + 20 * MS <= load.end_ps <= across.end_ps
    assert {"outer", WIDE, "load"} <= {e["name"] for e in xprof(trace, "trace_viewer@")["trace_viewer@"]["traceEvents"]}


def test_runaway_nesting_is_reported(xplainer, annotated, tmp_path):
    space = xspace.read(capture(xplainer, tmp_path, annotated, 1000))
    assert len(space.events("deep")) == 1000
    assert ["256 deep" in warning for warning in space.warnings] == [True]


def test_level_0_leaves_ranges_out(xplainer, annotated, tmp_path):
    assert xspace.read(capture(xplainer, tmp_path, annotated, flags=["--level", "L0"])).events("outer") == []


def test_the_users_own_tool_is_left_in_place(program, tmp_path):
    command = [program, "capture", "--logdir", tmp_path, "--", "printenv", "NVTX_INJECTION64_PATH"]
    env = os.environ | {"NVTX_INJECTION64_PATH": "/their/tool.so"}
    assert subprocess.run(command, env=env, capture_output=True, text=True).stdout.splitlines()[0] == "/their/tool.so"


def test_cuda_12s_headers_work_too(xplainer, tmp_path):
    (include,) = env_prefix("cupti").glob("lib/python3.??/site-packages/nvidia/nvtx/include")
    subprocess.run(["cc", f"-I{include}", ROOT / "tests/gpu/annotated.c", "-o", tmp_path / "old"], check=True)
    assert xspace.read(capture(xplainer, tmp_path, tmp_path / "old")).events("registered")


def test_pythons_package_under_profiler(build_dir, tmp_path):
    jobs = Jobs(build_dir, tmp_path)
    job = """
        import nvtx, xplainer

        with xplainer.Profiler("first"):
            with nvtx.annotate("forward", domain="model", payload=3):
                nvtx.mark("halfway")
            nvtx.end_range(nvtx.start_range("request"))
        nvtx.push_range("between")
        with xplainer.Profiler("second"), xplainer.span("around"):
            nvtx.push_range("inner")
            nvtx.pop_range()
            nvtx.pop_range()
    """
    assert jobs.run(job, envs=("cupti",)).stderr == ""
    first, second = (
        xspace.read(only_file(tmp_path / name)).plane("/host:CPU").events() for name in ("first", "second")
    )
    assert [event.name for event in first] == ["forward", "halfway", "request"]
    assert first[0].stats == {"nvtx_domain": "model", "payload": 3}
    assert [(event.name, event.stats) for event in second] == [("around", {}), ("inner", {})]


def test_pip_builds_with_the_headers_that_are_tested():
    required = tomllib.loads((ROOT / "pyproject.toml").read_text())["build-system"]["requires"]
    headers = {pin for pin in required if pin.startswith("nvidia-")}
    assert headers and headers <= set((ROOT / "tools/envs/cupti.txt").read_text().split())
