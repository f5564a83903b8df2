"""A real torch.distributed job of four ranks, each under xplainer.Profiler."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.checkout import env_python
from support.jobs import Jobs

pytestmark = [pytest.mark.long, pytest.mark.alone]


@pytest.fixture(scope="module")
def logs(build_dir, tmp_path_factory):
    jobs = Jobs(build_dir, tmp_path_factory.mktemp("job"))
    command = [env_python("pytorch"), Path(__file__).with_name("torch_job.py"), jobs.folder]
    ranks = [
        subprocess.Popen(
            [*command, str(rank)], env=jobs.environment(RANK=str(rank), WORLD_SIZE="4", XPLAINER_RUN="job")
        )
        for rank in range(4)
    ]
    try:
        assert [rank.wait(timeout=300) for rank in ranks] == [0] * 4
    finally:
        for rank in ranks:
            rank.kill()
    return jobs.folder


def test_the_slowed_rank_is_named_with_its_cause(xplainer, logs):
    rows = xplainer.table(logs / "slowed", "ranks")
    assert [(row["rank"], row["instead"]) for row in rows if row["straggler"]] == [(2, "augment")]
    assert rows[2]["instead_us"] > 60_000
    assert all(row["forward_us"] and row["backward_us"] and row["update_us"] for row in rows)


def test_none_is_named_when_none_is_slowed(xplainer, logs):
    rows = xplainer.table(logs / "even", "ranks")
    assert [(row["rank"], row["straggler"]) for row in rows] == [(rank, False) for rank in range(4)]
    assert all(row["wait_us"] is not None for row in rows)


def test_later_stages_have_larger_bubbles(xplainer, logs):
    rows = xplainer.table(logs / "pipeline", "ranks")
    bubbles = [row["bubble_us"] for row in rows]
    assert bubbles[3] > 30_000
    assert bubbles[3] > bubbles[0]


def test_a_missing_last_rank_is_listed(xplainer, logs, tmp_path):
    shutil.copytree(logs / "even", tmp_path / "even", ignore=shutil.ignore_patterns("*_r3[._]*"))
    assert "of the job's 4 ranks, no trace was read for rank 3" in xplainer.run("report", tmp_path).stderr


def test_a_hosts_files_are_summarised_together(xplainer, logs, monkeypatch):
    whole = [xplainer.table(logs / "slowed", table) for table in ("ranks", "steps", "collectives")]
    monkeypatch.setenv("XPLAINER_WHOLE_HOSTS", "0")
    assert [xplainer.table(logs / "slowed", table) for table in ("ranks", "steps", "collectives")] == whole
