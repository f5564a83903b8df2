"""C and C++ programs find the installed library."""

import os
import shutil
import subprocess

import pytest

from support.checkout import ROOT
from support.manual import blocks
from support.program import Xplainer


@pytest.fixture(scope="module")
def prefix(installed):
    return installed().parent.parent


def run(*command, **variables):
    return subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, text=True, check=True).stdout


def steps_of(program, prefix, logdir):
    run(program, logdir)
    return [row["step"] for row in Xplainer(prefix / "bin/xplainer").table(logdir, "steps")]


def test_through_pkg_config(prefix, tmp_path):
    shutil.copy(ROOT / "docs/examples/capture.c", tmp_path)
    run("env", "-C", tmp_path, "sh", "-c", blocks("c-api.md", "sh")[0], PREFIX=str(prefix))
    assert steps_of(tmp_path / "a.out", prefix, tmp_path / "logs") == [0, 1, 2, 3, 4]


def test_the_manuals_loop_with_plain_flags(prefix, tmp_path):
    include, loop = blocks("c-api.md", "c")[0].split("\n", 1)
    granted = "#include <stdio.h>\nenum { steps = 3, rows = 8 };\nstatic void forward(void) {}"
    (tmp_path / "job.c").write_text(f"{include}\n{granted}\nint main(void) {{{loop}}}")
    run("env", "-C", tmp_path, "sh", "-c", blocks("install.md", "sh")[0] + "./a.out", VIRTUAL_ENV=str(prefix))
    assert [row["step"] for row in Xplainer(prefix / "bin/xplainer").table(tmp_path / "logs", "steps")] == [0, 1, 2]


def test_through_cmake_from_cpp(prefix, tmp_path):
    (tmp_path / "job.cpp").write_text("""
        #include <xplainer.h>
        int main(int, char **words) {
            const char *options[] = {"logdir", words[1], nullptr};
            auto *capture = xp_capture_start(options);
            xp_span_end(xp_step_begin("train", 7));
            return !xp_capture_stop(capture);
        }""")
    project = "cmake_minimum_required(VERSION 3.16)\nproject(job CXX)\nadd_executable(job job.cpp)\n"
    versioned = "find_package(xplainer 0.1 REQUIRED)"
    (tmp_path / "CMakeLists.txt").write_text(project + blocks("c-api.md", "cmake")[0] + versioned)
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    assert steps_of(tmp_path / "build/job", prefix, tmp_path / "logs") == [7]


def test_capture_works_from_a_prefix_with_a_space_and_brackets(prefix, tmp_path):
    moved = shutil.copytree(prefix, tmp_path / "my [env]", symlinks=True)
    xplainer = Xplainer(moved / "bin/xplainer")
    xplainer.output("capture", "--logdir", tmp_path / "logs", "sleep", "0.05")
    assert xplainer.tuples(tmp_path / "logs", "SELECT name FROM events") == [("nanosleep",)]
