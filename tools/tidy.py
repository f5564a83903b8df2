"""usage: tidy.py CLANG_TIDY BUILD PASSES FILE...

Runs clang-tidy on each file that has not passed as it now is. PASSES is a folder with an empty file for each pass,
named for a hash of all that decides it: the program, its settings, the compiler's flags, the source and its headers.
The checkout's own path is left out of the hash, so that checkouts share their passes.
"""

import concurrent.futures
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path


@functools.cache
def content_hash(file: Path) -> str:
    return hashlib.sha256(file.read_bytes().replace(bytes(Path.cwd()), b"")).hexdigest()


def inputs_by_object(build: Path) -> dict[str, list[str]]:
    """The files that the compiler read, as Ninja has recorded them."""
    listing = subprocess.run(["ninja", "-C", build, "-t", "deps"], stdout=subprocess.PIPE, text=True, check=True).stdout
    records = re.findall(r"^(\S+): #deps .*\(VALID\)\n((?: .*\n)+)", listing, re.MULTILINE)
    return {output: [line.strip() for line in lines.splitlines()] for output, lines in records}


def compilations(build: Path) -> dict[Path, list[str]]:
    """For each source of the build, its commands and the hashes of what they read."""
    inputs = inputs_by_object(build)
    hash_in_build = functools.cache(lambda name: content_hash(build / name))
    found: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        output = entry["command"].partition(" -o ")[2].split()[0]
        facts = [entry["command"].replace(str(Path.cwd()), ""), *map(hash_in_build, inputs[output])]
        found.setdefault(Path(entry["file"]), []).extend(facts)
    return found


def settings(source: Path) -> list[str]:
    return [content_hash(file) for folder in source.parents if (file := folder / ".clang-tidy").exists()]


def main(tidy: str, build: Path, passes: Path, sources: list[Path]) -> bool:
    version = subprocess.run([tidy, "--version"], stdout=subprocess.PIPE, text=True, check=True).stdout
    compiled = compilations(build)
    passes.mkdir(parents=True, exist_ok=True)

    def check(source: Path) -> bool:
        facts = [version, *settings(source), *compiled.get(source, [])]
        record = passes / hashlib.sha256("\n".join(facts).encode()).hexdigest()
        if record.exists():
            return True
        # A file outside the build gets the flags of one with a like name, which may lack the public header's folder.
        extra = [] if source in compiled else [f"--extra-arg=-I{Path.cwd()}/collectors/include"]
        command = [tidy, "--quiet", *extra, "-p", str(build), str(source)]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            print(result.stdout + result.stderr, end="", flush=True)
        elif source in compiled:  # the headers of any other file are not known
            record.touch()
        return result.returncode == 0

    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(check, sources))
    return all(results)


if __name__ == "__main__":
    tidy, build, passes, *sources = sys.argv[1:]
    sys.exit(not main(tidy, Path(build), Path(passes), [Path(source).absolute() for source in sources]))
