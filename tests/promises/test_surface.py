"""What a release offers stays. surface.txt lists it, and a line there is never removed or changed."""

import re
import subprocess
from pathlib import Path

from support.checkout import ROOT
from support.jobs import Jobs
from support.planted import host, step, write

HERE = Path(__file__).parent


def c_declarations(library):
    header = re.sub(
        r"/\*.*?\*/|^#.*?$|^extern.*?$", "", (ROOT / "collectors/include/xplainer.h").read_text(), flags=re.S | re.M
    )
    declarations = {" ".join(text.split()) for text in header.split(";")[:-1]}
    symbols = subprocess.run(["nm", "-Dj", "--defined-only", library], capture_output=True, text=True, check=True)
    exported = re.findall(r"^\w+", symbols.stdout, re.M)
    for declaration in declarations:
        if values := re.fullmatch(r"typedef enum \{(.*)\} (\w+)", declaration):
            yield from (f"{values[2]} {number} {name}" for number, name in enumerate(re.findall(r"\w+", values[1])))
        elif declaration.startswith("typedef") or re.search(r"(\w+)\(", declaration)[1] in exported:
            yield declaration


def commands_and_flags(xplainer):
    for command, operands in re.findall(r"^  xplainer (\w+) +(\S.*?)  +[A-Z][a-z]", xplainer.output("--help"), re.M):
        yield f"{command} {operands}"
        for flag, value in re.findall(r"^  (?:-\w, )?(--[\w-]+)(?: (\S+))?", xplainer.output(command, "--help"), re.M):
            yield from (f"{command} {flag} {choice}".strip() for choice in value.split("|"))


def routes_and_tables(xplainer, trace, recorded):
    source = "".join((ROOT / f"plugin/server/{folder}/routes.c").read_text() for folder in ("xprof", "capture"))
    names = set(re.findall(r'\{"([\w@]+)", (?:xp_)?(?:answer|xprof)_', source)) | recorded
    with xplainer.view(trace) as server:
        (run,) = server.json("runs")
        refusals = [server.get("absent").body, server.get("data", run=run, tag="absent").body]
        for name in names:
            if server.get(name).body != refusals[0]:
                yield f"route {name}"
            elif server.get("data", run=run, tag=name).body != refusals[1].replace(b"absent", name.encode()):
                yield f"tool {name}"
        for table in server.json("api/schema"):
            yield from (f"table {table['name']} {column['name']} {column['type']}" for column in table["columns"])


def test_all_that_was_offered_still_is(xplainer, library, build_dir, tmp_path):
    recorded = set((HERE / "surface.txt").read_text().splitlines())
    routes = {line.split()[1] for line in recorded if line.startswith(("route ", "tool "))}
    python = Jobs(build_dir, tmp_path).run(HERE / "python_surface.py", envs=("tensorflow",)).stdout
    offered = {f"c {line}" for line in c_declarations(library)}
    offered |= {f"python {line}" for line in python.splitlines()}
    offered |= {f"command {line}" for line in commands_and_flags(xplainer)}
    offered |= set(routes_and_tables(xplainer, write(tmp_path, host(main=[step(0, 0, 10)])), routes))
    (tmp_path / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(offered)))
    assert sorted(recorded - offered) == [], "these were promised"
    assert sorted(offered - recorded) == [], f"if these are meant to be public for ever, copy {tmp_path}/surface.txt"
