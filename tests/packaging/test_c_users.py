"""C and C++ programs find the installed library."""

import os
import shutil
import subprocess

import pytest

from support.checkout import ROOT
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
    flags = run("pkg-config", "--cflags", "--libs", "xplainer", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    run("cc", ROOT / "docs/examples/capture.c", *flags.split(), "-o", tmp_path / "job")
    assert steps_of(tmp_path / "job", prefix, tmp_path / "logs") == [0, 1, 2, 3, 4]


def test_through_cmake_from_cpp(prefix, tmp_path):
    (tmp_path / "job.cpp").write_text("""
        #include <xplainer.h>
        int main(int, char **words) {
            const char *options[] = {"logdir", words[1], nullptr};
            auto *capture = xp_capture_start(options);
            xp_span_end(xp_step_begin("train", 7));
            return !xp_capture_stop(capture);
        }""")
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(job CXX)
        find_package(xplainer 0.1 REQUIRED)
        add_executable(job job.cpp)
        target_link_libraries(job PRIVATE xplainer::xplainer)""")
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    assert steps_of(tmp_path / "build/job", prefix, tmp_path / "logs") == [7]


def test_capture_works_from_a_prefix_with_a_space_and_brackets(prefix, tmp_path):
    moved = shutil.copytree(prefix, tmp_path / "my [env]", symlinks=True)
    xplainer = Xplainer(moved / "bin/xplainer")
    xplainer.output("capture", "--logdir", tmp_path / "logs", "sleep", "0.05")
    assert xplainer.tuples(tmp_path / "logs", "SELECT name FROM events") == [("nanosleep",)]
