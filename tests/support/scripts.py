"""Unmarked scripts under a plain `xplainer capture`."""

import dataclasses
import functools
import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from support.checkout import env_python
from support.program import Rows, Xplainer


@dataclasses.dataclass
class Captured:
    xplainer: Xplainer
    script: Path
    logs: Path
    stdout: str
    stderr: str

    def table(self, name: str, *flags: object) -> Rows:
        return self.xplainer.table(self.logs, name, *flags)

    @functools.cached_property
    def summary(self):
        return self.table("summary")[0]

    @functools.cached_property
    def advice(self) -> Rows:
        return self.table("advice")

    def marked(self, mark: str = "# CAUSE") -> list[str]:
        """The lines that end in this comment, as a table's `source` gives them."""
        lines = self.script.read_text().splitlines()
        return [f"{self.script}:{number}" for number, line in enumerate(lines, 1) if line.endswith(mark)]

    def step_times_ms(self) -> list[float]:
        """The script's own, if it wrote them to the file that TRUTH names."""
        return json.loads((self.logs.parent / "truth.json").read_text())


def capture(
    xplainer: Xplainer, folder: Path, script: str | Path, *args: object, env: str | Path | None = None, **variables: str
) -> Captured:
    """`script` is a file or its text. `env` names an environment, or is a Python."""
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(script, str):
        (folder / "train.py").write_text(textwrap.dedent(script))
        script = folder / "train.py"
    python = env_python(env) if isinstance(env, str) else env or sys.executable
    command = [xplainer.path, "capture", "--logdir", folder / "logs", "--", python, script, *args]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("XPLAINER_")}
    variables = inherited | {"TRUTH": str(folder / "truth.json"), "TF_CPP_MIN_LOG_LEVEL": "2"} | variables
    result = subprocess.run(list(map(str, command)), cwd=folder, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    return Captured(xplainer, script, folder / "logs", result.stdout, result.stderr)
