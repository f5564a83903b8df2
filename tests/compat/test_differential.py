"""Every reply of ours against the real XProf's, field by field."""

import collections
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from compat import oracle, planted
from compat.differences import RULES, explain
from compat.fields import pair
from compat.survey import survey
from support import xspace
from support.checkout import ROOT, env_python
from support.shared import cases

QUICK = ("jax_gpu_gemm", "tf_jit")
WALL_CLOCK_NS = 10**17


def allocation_times(file: Path) -> frozenset[int]:
    """By the tests' own reader."""
    lines = [line for plane in xspace.read(file).planes for line in plane.lines if line.events]
    origin = min((line.timestamp_ns for line in lines if line.timestamp_ns > WALL_CLOCK_NS), default=0)
    return frozenset(e.start_ps - 1000 * origin for line in lines for e in line.events if e.name.startswith("Memory"))


def judge(ours, theirs, file):
    """How many fields agree or are explained, by the explanation; and the rest."""
    truth = {"allocation times": allocation_times(file)}
    counts, unexplained = collections.Counter(), []
    for field in pair(ours | truth, theirs | truth):
        if reason := "agree" if field.agrees else explain(field):
            counts[reason] += field.size
        else:
            unexplained.append(f"{'/'.join(field.path)}: ours {field.ours!r:.200}, XProf's {field.theirs!r:.200}")
    return counts, unexplained


@pytest.fixture(scope="module")
def surveys(xplainer, tmp_path_factory):
    """Each server gets a copy, since XProf writes beside it."""
    our_logs, their_logs = tmp_path_factory.mktemp("ours"), tmp_path_factory.mktemp("theirs")
    with oracle.xprof(their_logs) as xprof, xplainer.view(our_logs) as server:

        def both(file, run, **options):
            for logs in (our_logs, their_logs):
                (logs / "plugins/profile" / run).mkdir(parents=True)
                shutil.copyfile(file, logs / "plugins/profile" / run / file.name)
            return survey(server, run, **options), survey(xprof, run, **options)

        yield both


@pytest.fixture(scope="module")
def totals(pytestconfig):
    counts = collections.Counter()
    yield counts
    with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        print(f"\n{counts['agree']:,} of {counts.total():,} fields agree with XProf's. The others, by reason:")
        print("\n".join(f"{count:>12,}  {reason}" for reason, count in counts.most_common() if reason != "agree"))


@pytest.fixture
def compare(surveys, totals):
    def check(file, run, **options):
        ours, theirs = surveys(file, run, **options)
        counts, unexplained = judge(ours, theirs, file)
        totals.update(counts)
        assert not unexplained, "\n".join([f"{len(unexplained)} differences:", *unexplained[:30]])
        return theirs

    return check


def shared_cases():
    for case in cases("**/*.xplane.pb", but=("awkward",)):
        yield (
            case if case.id in QUICK else pytest.param(*case.values, id=case.id, marks=[*case.marks, pytest.mark.long])
        )


@pytest.mark.parametrize("case", list(shared_cases()))
def test_shared_traces(compare, case):
    (file,) = case.rglob("*.xplane.pb")
    compare(file, case.name)


@pytest.mark.long
@pytest.mark.parametrize(
    ("environment", "script", "arguments"),
    [
        ("jax", "support/jax_programs.py", ()),
        ("jax", "e2e/workloads/jax_train.py", ()),
        ("tensorflow", "e2e/workloads/keras_fit.py", ("around", "callback")),
    ],
)
def test_fresh_traces(compare, tmp_path, environment, script, arguments):
    command = [env_python(environment), ROOT / "tests" / script, tmp_path, *arguments]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    files = sorted(tmp_path.rglob("*.xplane.pb"))
    assert len(files) == max(len(arguments), 1)
    for i, file in enumerate(files):
        compare(file, f"{Path(script).stem}_{i}")


@pytest.mark.parametrize("chip", ["v6e", pytest.param("v7x", marks=pytest.mark.long)])
def test_planted_counters(compare, tmp_path, chip):
    theirs = compare(planted.counters(chip).write(tmp_path / "w.xplane.pb"), chip)
    assert len(theirs["utilization_viewer"]["rows"]) > 100


def test_planted_transfers(compare, tmp_path):
    theirs = compare(planted.transfers().write(tmp_path / "w.xplane.pb"), "transfers", with_programs=False)
    assert len(theirs["megascale_stats"]["0"]["rows"]) == len(planted.TRANSFERS)


@pytest.mark.parametrize(
    ("tool", "row", "column"),
    [
        ("framework_op_stats", "Device|jit(dot)/dot_general", "total_self_time"),
        ("framework_op_stats", "Device|jit(dot)/dot_general", "device_total_self_time_percent"),
        ("roofline_model", "Total|49|custom-call.1|True", "total_time"),
    ],
)
def test_no_rule_hides_a_wrong_time(surveys, shared, tool, row, column):
    (file,) = (shared / "traces/public/jax_gpu_gemm").rglob("*.xplane.pb")
    ours, theirs = surveys(file, f"{tool}_{column}", with_programs=False)
    ours[tool]["0"]["rows"][row][column] *= 1.01
    assert any(f"{row}/{column}" in difference for difference in judge(ours, theirs, file)[1])


def test_the_docs_give_the_reason_for_every_rule():
    text = (ROOT / "docs/xprof-differences.md").read_text()
    assert set(re.findall(r"^\| \*(.+?)\* \|", text, re.MULTILINE)) == {rule.name for rule in RULES}
