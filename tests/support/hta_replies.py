"""HolisticTraceAnalysis's figures for other people's traces, which are worked out once on each machine."""

import hashlib
import json
import subprocess
from pathlib import Path
from typing import Any

from support.checkout import env_python, remembered


def hta(script: str, *arguments: object) -> Any:
    """What the script in this folder prints. An argument that is a Path is a trace."""
    command = [env_python("hta"), Path(__file__).with_name(script), *arguments]
    contents = [hashlib.sha256(word.read_bytes()).hexdigest() for word in command[1:] if isinstance(word, Path)]

    def run() -> Any:
        result = subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True)
        return json.loads(result.stdout.splitlines()[-1])

    return remembered(f"{command[0]} {arguments} {contents}", run)
