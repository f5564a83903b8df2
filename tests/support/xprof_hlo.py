"""Run by XProf's Python: prints what its tools about compiled programs make of one file. Usage: xprof_hlo.py FILE"""

import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from xprof.convert.raw_to_tool_data import xspace_to_tool_data, xspace_to_tool_names


def text(file: Path, tool: str, **parameters: object) -> str:
    data, _ = xspace_to_tool_data([str(file)], tool, parameters)
    return str(data.decode() if isinstance(data, bytes) else data)


def describe_module(file: Path, name: str) -> dict[str, Any]:
    def graph(**options: str) -> str:
        return text(file, "graph_viewer", graph_viewer_options={"module_name": name, **options})

    replies: dict[str, Any] = {form: graph(type=form) for form in ("short_txt", "long_txt")}
    root = replies["short_txt"].rpartition("ROOT ")[2].split()[0]
    replies["root"] = root
    replies["adj_nodes"] = json.loads(graph(type="adj_nodes", node_name=root))
    replies["memory_viewer"] = json.loads(text(file, "memory_viewer", module_name=name, memory_space="0"))
    return replies


def describe(file: Path) -> dict[str, Any]:
    tools = xspace_to_tool_names([str(file)])  # which also writes the programs beside the file
    names = sorted(path.name.removesuffix(".hlo_proto.pb") for path in file.parent.glob("*.hlo_proto.pb"))
    groupings = ("program", "category", "provenance")
    return {
        "tools": tools,
        "module_list": ",".join(names),
        "modules": {name: describe_module(file, name) for name in names if name != "NO_MODULE"},
        "op_profile": {by: json.loads(text(file, "op_profile", group_by=by)) for by in groupings},
        **{tool: json.loads(text(file, tool)) for tool in ("hlo_stats", "roofline_model")},
    }


with tempfile.TemporaryDirectory() as folder:
    json.dump(describe(Path(shutil.copy(sys.argv[1], folder))), sys.stdout)
