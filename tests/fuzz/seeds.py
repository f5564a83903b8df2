"""The fuzzers' first inputs: the files that our other tests write, and requests like the page's."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

from support.checkout import ROOT

LARGEST = 150_000
FOLDER = ROOT / "build/fuzz/seeds"
WRITERS = ["tests/formats", "tests/plugin", "tests/cluster/test_ranks.py", "tests/compat/test_riegeli.py"]
# The first that a bundle has says which parser it is a seed for.
SIGNS = {
    "riegeli": rb"\.riegeli <==",
    "sqlite": rb"SQLite format 3",
    "csv": rb"\.csv <==",
    "pickle": rb"\.(pickle|pkl) <==",
    "hlo": rb"hlo_proto\.pb <==|Hlo Proto",
    "xspace": rb"\.xplane\.pb(\.partial)? <==",
    "json": rb"\.json <==",
}
CONFIGS = [
    b'{"level": "L2", "logdir": "a\\u00e9\\n", "steps": 5, "delay": 1.5e1, "mode": null, /* why */ "flight": 3,}',
    '{"run": "a", // why\n"metrics": "PipeUtilization", "signal": "USR1", "children": true}'.encode("utf-16"),
]
CACHE = {
    "xplainer/answers/0000000000000001": b'{"rows": []}\0sealedby',
    "xplainer/settings.json": b'{"version": 1, "labels": {"/a": "b\\u00e9\\n", "c": ""}, "notes": {}}',
    ".xplainer-trash/2026_01_05_10_00_00/name": b"train/a",
    ".xplainer-trash/2026_01_05_10_00_00/files/train/a/host.xplane.pb": b"",
    "train/b/host.xplane.pb": b"",
}


def bundled(files: dict[str, bytes]) -> bytes:
    return b"".join(b"\n==> %s <==\n%s" % (os.fsencode(name), data) for name, data in files.items())


def save(parser: str, data: bytes) -> None:
    (FOLDER / parser).mkdir(parents=True, exist_ok=True)
    (FOLDER / parser / hashlib.sha1(data).hexdigest()).write_bytes(data)


def keep(folder: Path) -> None:
    """Makes a seed of the files that a test has left, if they are small."""
    files = [file for file in sorted(folder.rglob("*")) if not file.is_symlink() and os.access(file, os.R_OK)]
    files = [file for file in files if file.is_file()]
    if sum(file.stat().st_size for file in files) > LARGEST:
        return
    bundle = bundled({str(file.relative_to(folder)): file.read_bytes() for file in files})
    if parser := next((name for name, sign in SIGNS.items() if re.search(sign, bundle)), None):
        save(parser, bundle)


def requests(runs: list[str]) -> Iterator[str]:
    """Each route and tool, with every parameter that the server's source names."""
    source = "".join(file.read_text() for file in sorted((ROOT / "plugin/server").rglob("*.c")))
    names = sorted(set(re.findall(r'(?:parameter|required)\(request, "(\w+)"', source)) - {"measure"})
    words = {"name": "ops", "text": "a", "sql": "select * from events join args on id = event_id", "bands": "1.0,2.0"}
    words |= {"level": "22", "end_ps": "900000000", "hosts": "", "load": "", "program": "", "faster": "a=2"}
    for run in runs:
        for route in sorted(set(re.findall(r'\{"([\w/@]+)", (?:xp_)?(?:answer|xprof)_', source))):
            yield f"data?run={run}&tag={route}"
            yield f"{route}?run={run}&base={runs[0]}&" + "&".join(f"{name}={words.get(name, 1)}" for name in names)
            yield f"{route}?run={run}&base={runs[0]}&index=0&row=1&event=0&start_ps=0&" + urlencode(words)


def unpack(bundle: bytes, folder: Path) -> None:
    parts = re.split(rb"\n==> (.*?) <==\n", bundle)
    for name, data in zip(parts[1::2], parts[2::2], strict=True):
        (file := folder / Path(name.decode()).name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)


def complete() -> None:
    """Adds the seeds that are no traces, and a `logdir` of the largest traces for requests to ask about."""
    if not all((FOLDER / parser).exists() for parser in SIGNS):
        subprocess.run([sys.executable, "-m", "pytest", "-q", *WRITERS], cwd=ROOT, check=True)
    runs = ["xspace", "hlo", "json", "sqlite"]
    shutil.rmtree(FOLDER / "logdir", ignore_errors=True)
    for parser in runs:
        bundles = [file.read_bytes() for file in sorted((FOLDER / parser).iterdir())]
        unpack(max((each for each in bundles if each.count(b" <==\n") <= 2), key=len), FOLDER / "logdir" / parser)
    save("cache", bundled(CACHE))
    for config in CONFIGS:
        save("config", config)
    for request in requests(runs):
        save("requests", request.encode())
