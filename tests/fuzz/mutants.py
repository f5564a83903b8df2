"""Damaged copies of the seeds, the same in every run.

libFuzzer's own choices follow coverage and compared addresses, so `-seed` does not make a failure repeat.
"""

import math
import random
import shutil
from pathlib import Path

EDGES = [b"\xff" * 8 + b"\x7f", b"\x80" * 9 + b"\x01", b"9223372036854775807", b"-1e999", b"\0", b'"', b"\n"]


def mutate(seed: bytes, dice: random.Random) -> bytes:
    data = bytearray(seed)
    for _ in range(dice.randint(1, 3)):
        at, source, size = dice.randint(0, len(data)), dice.randint(0, len(data)), dice.randint(1, 32)
        piece = dice.choice([dice.randbytes(1), dice.choice(EDGES), data[source : source + size]])
        # Mostly in place, so that a binary format's lengths still hold.
        data[at : at + dice.choice([len(piece)] * 4 + [0, size])] = piece
    return bytes(data)


def write(seeds: Path, folder: Path, at_least: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    files = list(seeds.iterdir())
    for file in files:
        seed = file.read_bytes()
        dice = random.Random(len(seed))  # not its bytes, which may hold the time of day
        for number in range(math.ceil(at_least / len(files))):
            (folder / f"{file.name}-{number}").write_bytes(mutate(seed, dice))
