"""Runs every command of the manual and of `--help` that needs nothing but a logdir."""

import re
import shlex
import shutil

import pytest

from support.cluster import Job
from support.manual import PAGES, blocks
from support.program import Xplainer

# These have tests of their own, with the store, cluster, model or job that they need.
NEEDS_MORE = re.compile(r"://|xplainer (capture|ask|mcp|doctor|measure|completion)|parquet|\.sqlite$")


def commands(xplainer) -> list[str]:
    texts = [block for page in PAGES for block in blocks(page, "sh")]
    for name in re.findall(r"^  xplainer (\w+)  ", xplainer.output("--help"), re.M):
        texts.append(xplainer.output(name, "--help").partition("Examples:")[2])
    return sorted({line for text in texts for line in re.findall(r"^ *(xplainer .*)", text, re.M)})


@pytest.fixture
def folder(tmp_path):
    Job(8, steps=16, extra_us=lambda rank, step: 100_000 * (step == 9)).write(tmp_path / "logs/A")
    for name in ("logs/B", "before", "after", "main_logs"):
        shutil.copytree(tmp_path / "logs/A", tmp_path / name)
    return tmp_path


def test_every_flag_exists(xplainer):
    for command in commands(xplainer):
        words = shlex.split(command.split(" -- ")[0], comments=True)
        offered = re.findall(r"--[\w-]+", xplainer.output(words[1], "--help"))
        assert {word for word in words if word.startswith("--")} <= set(offered), command


def test_every_command_succeeds(xplainer, folder, monkeypatch):
    monkeypatch.chdir(folder)
    runnable = [command for command in commands(xplainer) if not NEEDS_MORE.search(command)]
    assert len(runnable) > 25
    for command in runnable:
        _, name, *words = shlex.split(command, comments=True)
        if name == "view":
            with xplainer.view(*words) as server:
                assert server.json("runs"), command
        else:
            result = xplainer.run(name, *words)
            assert result.returncode == 0, f"{command}: {result.stderr}"


def test_a_format_and_a_table_are_a_file_and_a_row_each(build_dir, xplainer, tmp_path):
    (laps,) = blocks("extending.md", "csv")
    (tmp_path / "worker.laps.csv").write_text(laps + "lost,,\n")
    extended = Xplainer(build_dir / "tests/plugin/extended")
    assert extended.tuples(tmp_path, "select host, name, duration_us from longest") == [("worker", "train", 70)]
    assert [row["name"] for row in extended.table(tmp_path, "longest")] == ["train"]
    assert "laps with no time are left out" in extended.output("report", tmp_path, "problems")
    assert xplainer.error("report", tmp_path)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", file.read_text(), re.M)
                assert anchor in {re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings}, (
                    page.name,
                    anchor,
                )
