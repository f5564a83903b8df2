"""Every question that XProf answers about a run, asked of a server."""

from typing import Any

from compat.fields import computations, shaped

TOOLS = (
    "overview_page",
    "input_pipeline_analyzer",
    "inference_profile",
    "framework_op_stats",
    "kernel_stats",
    "hlo_stats",
    "roofline_model",
    "memory_profile",
    "pod_viewer",
    "megascale_stats",
    "perf_counters",
    "utilization_viewer",
    "smart_suggestion",
    "trace_viewer@",
    "trace_viewer",
)


def _program(server: Any, run: str, name: str) -> dict[str, Any]:
    def graph(**parameters: str) -> Any:
        return server.get("data", run=run, tag="graph_viewer", module_name=name, **parameters)

    texts = {form: graph(type=form).body.decode() for form in ("short_txt", "long_txt")}
    root = texts["short_txt"].rpartition("ROOT ")[2].split()[0]
    reply = graph(type="adj_nodes", node_name=root)
    assert reply.status == 200, (name, reply.body)
    neighbours = reply.json()
    return {form: computations(text) for form, text in texts.items()} | {"adj_nodes": shaped(neighbours)}


def survey(server: Any, run: str, with_programs: bool = True) -> dict[str, Any]:
    listed = server.json("run_tools", run=run)
    names = server.get("module_list", run=run).body.decode()
    programs = [name for name in names.split(",") if with_programs and name != "NO_MODULE"]
    return {
        "run_tools": dict.fromkeys(listed, True),
        "module_list": names,
        "hosts": shaped(server.json("hosts", run=run, tag="op_profile")),
        **{tool: shaped(server.json("data", run=run, tag=tool)) for tool in TOOLS},
        "op_profile": {
            by: shaped(server.json("data", run=run, tag="op_profile", group_by=by))
            for by in ("program", "category", "provenance")
        },
        "graph_viewer": {name: _program(server, run, name) for name in programs},
        "memory_viewer": {
            name: shaped(server.json("data", run=run, tag="memory_viewer", module_name=name)) for name in programs
        },
    }
