"""Damaged files never crash the JSON and pickle readers: each is read, or refused by name. Best under sanitizers."""

import json
import pickle
import random

import pytest

from formats.test_pytorch import TODAY, memory_event, training
from formats.test_pytorch_snapshot import snapshot

SCRAPS = [*(bytes([byte]) for byte in b'"\\{}[],:\0\n\xff-e.'), b"9" * 19, b"\\u", b"1e999", b"-9223372036854775808"]
OTHERS = [
    {
        "ph": phase,
        "name": "n",
        "pid": 1,
        "tid": 1,
        "ts": 5 + i,
        "id": 1,
        "args": {"name": "/device:GPU:0", "v": {"w": 1}},
    }
    for i, phase in enumerate("BbCstfneEM")
]
EVENTS = [*training(TODAY)[:8], memory_event(3, 64, Addr=1), memory_event(4, -64), *OTHERS]
SAMPLES = {
    "pytorch": json.dumps({"deviceProperties": [{"id": 0}], "baseTimeNanoseconds": 1, "traceEvents": EVENTS}).encode(),
    "chrome": json.dumps([{**OTHERS[-1], "name": "process_name"}, *EVENTS], indent=1).encode(),
    "snapshot": pickle.dumps(snapshot()),
}
SQL = "select * from (select count(*) from ops, steps), (select count(*) from memory_at_peak) left join args"
# The JSON reader keeps what comes before the damage. A pickle opens only if the damage is inside its values.
LEAST_SHARE_READ = {"pytorch": 0.75, "chrome": 0.75, "snapshot": 0.03}


def mutant(sample, rng):
    content = bytearray(sample)
    for _ in range(rng.choice([1, 3, 20])):
        at = rng.randrange(len(content))
        scrap = rng.choice([rng.choice(SCRAPS), rng.randbytes(1)])
        content[at : at + rng.choice([len(scrap), 0, 9])] = scrap
    return bytes(content[: rng.choice([None, None, rng.randrange(len(content))])])


def is_still_a_json_trace(content):
    try:
        trace = json.loads(content)
    except ValueError:
        return False
    return isinstance(trace, list) or "traceEvents" in trace


@pytest.mark.parametrize("rounds", [60, pytest.param(500, marks=pytest.mark.long)])
@pytest.mark.parametrize("sample", SAMPLES)
def test_mutations(xplainer, tmp_path, sample, rounds):
    rng, path, read = random.Random(rounds), tmp_path / "mutant", 0
    for _ in range(rounds):
        path.write_bytes(content := mutant(SAMPLES[sample], rng))
        result = xplainer.run("query", path, SQL, "--format", "json")
        if result.returncode == 0:
            rows = json.loads(result.stdout)
            assert isinstance(rows, list) and rows
            read += 1
        else:
            assert result.returncode == 2 and result.stderr.startswith("xplainer: mutant: "), result.stderr
            assert not is_still_a_json_trace(content), result.stderr
    assert LEAST_SHARE_READ[sample] * rounds <= read < rounds
