"""The commands on a real terminal, and in the shells that complete them."""

import contextlib
import json
import os
import pty
import re
import select
import shlex
import subprocess
import termios
import unicodedata

import pytest

from support.checkout import ROOT
from support.planted import event, host, step, write

HOSTILE = "a\x1b[2J\x1b]0;owned\x07\x9b31m\r\x08\u202eb"
NAMES = ["矩阵乘法", "e\u0301cole", "🚀go", "plain"]
ENDLESS = "with recursive n(i) as (select 1 union all select i + 1 from n) select max(i) from n"
STYLE = re.compile(r"\x1b\[(?:0|1|2|31|32|33)m")


class Terminal:
    def __init__(self, master, process):
        self.master, self.process, self.seen = master, process, b""

    def read_until(self, pattern=None):
        """Without a pattern, until the program ends."""
        while not (pattern and re.search(pattern, self.text())):
            assert select.select([self.master], [], [], 120)[0], self.text()
            try:
                self.seen += os.read(self.master, 1 << 16)
            except OSError:
                assert not pattern, self.text()
                break
        return self.text()

    def text(self):
        return self.seen.decode(errors="replace").replace("\r\n", "\n")

    def type(self, keys):
        os.write(self.master, keys.encode())


@contextlib.contextmanager
def terminal(*command, columns=80, **variables):
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (50, columns))
    env = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"} | variables
    command = ["setsid", "--ctty", *map(str, command)]
    with subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, env=env) as process:
        os.close(slave)
        try:
            yield Terminal(master, process)
        finally:
            process.kill()
            os.close(master)


def shown(*command, **options):
    """What stays on the screen: a loaded machine may be slow enough for a line of progress."""
    with terminal(*command, **options) as screen:
        return re.sub(r"\r(?:Reading|Working on) [^\r]*\r +\r", "", screen.read_until())


def width(text):
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def plant(folder, names):
    waits = [e for i in range(4) for e in (step(i, 2000 * i, 2000), event("IteratorGetNext", 2000 * i, 1200))]
    ops = [
        event(f"{name}:MatMul", 2000 * i + 1200 + 100 * n, 100 - n) for i in range(4) for n, name in enumerate(names)
    ]
    return write(folder, host(main=waits + ops))


@pytest.fixture
def trace(tmp_path):
    return plant(tmp_path, [*NAMES, "first/" + "long" * 45 + "/last", "first/" + "长" * 90])


def test_columns_line_up_whatever_the_characters_and_the_locale(program, trace):
    sql = "select name, self_us, 1536 moved_bytes, 2500000 flops from totals where name glob '[^f]*MatMul'"
    lines = shown(program, "query", trace, sql, NO_COLOR="1", LC_ALL="C").splitlines()
    assert [line.split()[0].removesuffix(":MatMul") for line in lines] == ["name", *NAMES]
    assert lines[1].split()[1:] == ["400", "µs", "1.50", "KiB", "2.50", "M"]
    assert len({width(line) for line in lines}) == 1


@pytest.mark.parametrize("columns", [80, 131])
def test_the_summary_fits_the_terminal_and_a_pipe_gets_it_whole(xplainer, program, trace, columns):
    text, piped = shown(program, "report", trace, columns=columns, NO_COLOR="1"), xplainer.output("report", trace)
    before_tables = text.split("\nStep\n")[0]
    assert before_tables.split() == piped.split("\nStep\n")[0].split()
    assert max(map(width, text.splitlines())) in range(columns - 3, columns + 1)
    assert re.search(r"compute(_us)? +collective(_us)? +copy", text)
    assert re.search("first/[long]+…[long]+/last", text) and "long" * 45 in piped


def test_a_table_says_when_it_was_cut(program, trace):
    sql = "select name from totals where name like '%长%'"
    _, name, notice = shown(program, "query", trace, sql).splitlines()
    assert re.fullmatch("first/长+…长+:MatMul", name) and width(name) in (78, 79, 80) and "were cut to fit" in notice
    assert "…" not in shown(program, "query", trace, sql, columns=200)


@pytest.mark.parametrize("command", ["report", "diff", "query"])
def test_colour_needs_a_terminal_that_wants_it(xplainer, program, trace, tmp_path, command):
    arguments = [command, trace, *{"diff": [trace], "query": ["select 1 one"]}.get(command, [])]
    coloured, plain = shown(program, *arguments), shown(program, *arguments, NO_COLOR="1")
    assert STYLE.search(coloured) and STYLE.sub("", coloured) == plain
    assert shown(program, *arguments, TERM="dumb") == plain
    assert shown(program, *arguments, NO_COLOR="") == coloured
    assert shown(program, *arguments, "-o", tmp_path / "out") == ""
    assert (tmp_path / "out").read_text() == xplainer.output(*arguments)
    assert "\x1b" not in xplainer.output(*arguments)


@pytest.mark.parametrize(
    "arguments",
    [["report"], ["report", "totals"], ["report", "totals", "--format=csv"], ["report", "totals", "--format=json"],
     ["report", "--format", "html"], ["report", "--run", "none"], ["query", "select name from events"],
     ["export", "--to", "chrome", "-o", "/dev/tty"], ["export", "--to", "xplane", "-o", "/dev/tty"]],
    ids=" ".join,
)  # fmt: skip
def test_no_control_from_a_trace_reaches_the_terminal(program, tmp_path, arguments):
    (run := tmp_path / HOSTILE).mkdir()
    plant(run, [HOSTILE])
    (run / f"{HOSTILE}.xplane.pb").write_text("<html>")
    text = STYLE.sub("", shown(program, arguments[0], tmp_path, *arguments[1:], columns=400))
    assert "owned" in text
    assert [c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf")] == []


def test_json_on_a_terminal_is_the_same_json(program, tmp_path):
    sql = "select name from totals where name like '%MatMul'"
    text = shown(program, "query", plant(tmp_path, [HOSTILE]), sql, "--format", "json")
    assert json.loads(text) == [{"name": f"{HOSTILE}:MatMul"}]


def test_slow_work_shows_progress_only_on_a_terminal_and_takes_it_away(xplainer, program, trace):
    command = ["query", trace, ENDLESS, "--timeout", "1.5"]
    with terminal(program, *command[:3]) as endless, terminal(program, *command, NO_COLOR="1") as ending:
        piped = xplainer.error(*command)
        endless.read_until(r"\rWorking on worker\S*: 1 s")
        assert piped == "xplainer: the query ran past its time limit; see --timeout\n"
        assert re.fullmatch(r"(\r(Reading|Working on) [^\r]*\r +\r)*" + piped, ending.read_until())


def test_every_command_has_help_whose_examples_use_its_flags(xplainer):
    overview = xplainer.output("--help")
    commands = re.findall(r"^  xplainer (\w+)", overview.split("Examples:")[0], re.MULTILINE)
    assert {"view", "report", "query", "diff", "export", "capture", "doctor", "mcp", "ask"} <= set(commands)
    assert xplainer.output("help") == overview and "xplainer report logs" in overview
    for command in commands:
        text = xplainer.output(command, "--help")
        options, examples = text.split("\nExamples:\n")
        assert xplainer.output("help", command) == text
        for line in examples.splitlines():
            assert f"xplainer {command}" in line
            assert all(f"{word} " in options for word in shlex.split(line) if re.fullmatch(r"--[\w-]+", word))
    assert "the nearest is report" in xplainer.error("reprot")


def test_the_version_is_the_package_s(xplainer):
    version = re.search(r'__version__ = "(.+)"', (ROOT / "python/xplainer/__init__.py").read_text())[1]
    assert xplainer.output("--version") == f"xplainer {version}\n"


COMPLETIONS = {
    "rep": "report",
    "capture --buf": "capture --buffer-mb",
    "report logs critical_p": "report logs critical_path",
    "report --steps 3 logs critical_p": "report --steps 3 logs critical_path",
    "report logs --format h": "report logs --format html",
    "export logs --to s": "export logs --to sqlite",
    "completion z": "completion zsh",
    "view --allow-d": "view --allow-delete",
    "view --allow-delete --po": "view --allow-delete --port",
    "view cri": "view crib.json",
    "report --steps=3 cri": "report --steps=3 crib.json",
    "report logs -o cri": "report logs -o crib.json",
}


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", 'source ./script; xplainer() { echo "<$*>"; }'),
        ("zsh -f", 'source ./script; xplainer() { echo "<$*>"; }'),
        ("fish --private", 'source ./script; function xplainer; echo "<$argv>"; end'),
    ],
)
def test_tab_completes_commands_flags_values_tables_and_files(xplainer, tmp_path, shell, setup):
    (tmp_path / "script").write_text(xplainer.output("completion", shell.split()[0]))
    (tmp_path / "crib.json").touch()
    homes = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"], str(tmp_path))
    (tmp_path / "fish/generated_completions").mkdir(parents=True)  # or fish would start reading every manual page
    with terminal(*shell.split(), columns=200, **homes) as screen:
        screen.type(f"cd {tmp_path}; {setup}; xplainer ready\n")
        screen.read_until("<ready>")
        for typed, expected in COMPLETIONS.items():
            screen.seen = b""
            screen.type(f"xplainer {typed}\t\n")
            assert re.search(r"<([^$>]*)>\n", screen.read_until(r"<[^$>]*>\n"))[1] == expected
