import itertools
import sys

import pytest

from bench import collector, whole_job


def test_students_t_matches_the_published_table():
    table = {1: 12.706, 2: 4.303, 3: 3.182, 7: 2.365, 30: 2.042, 80: 1.990}
    assert {freedom: collector.student_t(freedom) for freedom in table} == pytest.approx(table, rel=0.01)


def test_a_planted_slowdown_is_found_whatever_the_drift():
    pairs = [(plain, plain * 1.05 * noise) for plain in (1, 2, 5, 9) for noise in (1.01, 1 / 1.01)]
    # Eight logarithms at 0.00995 either side of their mean have a standard error of 0.00376.
    assert collector.slowdown(pairs) == pytest.approx((5, 4.070, 5.938), abs=0.005)


def test_jobs_that_take_turns_never_run_together(tmp_path):
    script = """if True:
        import sys, time
        times = []
        while time.process_time() < 0.5:
            times.append(time.monotonic())
            sum(range(20000))
        open(sys.argv[1], "w").write(" ".join(map(str, times)))
    """
    names = "ab"
    assert min(whole_job.take_turns(*([sys.executable, "-c", script, tmp_path / name] for name in names))) >= 0.5
    order = sorted((float(time), name) for name in names for time in (tmp_path / name).read_text().split())
    switches = sum(a[1] != b[1] for a, b in itertools.pairwise(order))
    assert 3 <= switches < len(order) / 10


@pytest.mark.long
def test_the_section_runs_at_small_sizes(build_dir, tmp_path, capsys):
    collector.Section(build_dir / "python", build_dir / "lib", tmp_path, collector.SMALL).run()
    lines = capsys.readouterr().out.splitlines()
    assert sum("(0 dropped, writer's CPU" in line for line in lines if line.startswith("- ")) == 5
    assert [line.split(" | ")[0] for line in lines if "dropped" in line and line[0] == "|"] == [
        "| L0",
        "| L1",
        "| sample",
        "| L2",
    ]
