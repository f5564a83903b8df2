"""`.xplane.riegeli` files, from Google's own writer."""

import random
import subprocess
from pathlib import Path

import pytest

from compat.fields import records
from support import oracle
from support.checkout import env_python
from support.planted import event, host
from support.xspace import Space

CHUNKS = 40


@pytest.fixture
def write(tmp_path):
    """Chunk `i` has the op `op<i>`, which takes i + 1 us. Their sizes vary, and together they cross several blocks."""

    def run(options="brotli:6", chunks=CHUNKS):
        parts = []
        for i in range(chunks):
            noise = random.Random(i).randbytes(70_000 if i == 5 else 5000 + i)
            op = event(f"op{i}:Add", 100 * i, i + 1, noise=noise)
            parts.append(Space([host(main=[op])]).write(tmp_path / f"{i}.record"))
        file = tmp_path / "logs/plugins/profile/run/a.b.xplane.riegeli"
        file.parent.mkdir(parents=True)
        script = Path(__file__).with_name("write_riegeli.py")
        subprocess.run([env_python("riegeli"), script, file, options, *parts], check=True)
        return file

    return run


def our_ops(xplainer, file):
    return dict(xplainer.tuples(file.parent, "select name, total_us from ops"))


def their_ops(file, golden):
    table = oracle.Server(file.parents[3], golden).json("data", run="run", tag="framework_op_stats")[1]
    return {row["operation"]: row["total_time"] for row in records(table)}


@pytest.mark.parametrize("chunks", [2, CHUNKS])
@pytest.mark.parametrize("options", ["brotli:6", "uncompressed"])
def test_all_records_are_one_trace(xplainer, write, options, chunks):
    file = write(options, chunks)
    assert our_ops(xplainer, file) == {f"op{i}": i + 1 for i in range(chunks)}
    assert xplainer.tuples(file.parent, "select host, name from tracks") == [("a.b", "main")]
    assert xplainer.table(file.parent, "problems") == []


@pytest.mark.parametrize("damage", ["data", "header", "end"])
def test_damage_is_skipped_as_xprof_skips_it(xplainer, write, golden, damage):
    file = write()
    data = bytearray(file.read_bytes())
    if damage == "end":
        del data[-8000:]
    else:
        data[{"data": 150_000, "header": 70}[damage]] ^= 1
    file.write_bytes(data)
    ops = our_ops(xplainer, file)
    assert CHUNKS - 7 < len(ops) < CHUNKS
    assert ops == their_ops(file, golden)
    (problem,) = xplainer.table(file.parent, "problems")
    assert "bytes are damaged or cut off" in problem["message"]


@pytest.mark.parametrize(
    ("options", "cause"), [("zstd", "Zstandard"), ("snappy", "Snappy"), ("transpose", "transposed")]
)
def test_what_xla_never_writes_is_named(xplainer, write, options, cause):
    message = xplainer.error("report", write(options))
    assert "a.b.xplane.riegeli" in message
    assert cause in message


def test_a_file_with_nothing_whole(xplainer, write):
    file = write()
    file.write_bytes(file.read_bytes()[:1000])
    assert "no whole chunk" in xplainer.error("report", file)
