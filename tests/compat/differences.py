"""Every way in which a reply may differ from XProf's. docs/xprof-differences.md gives the reason for each name.

A rule has the paths that it covers, and a check of when it applies. In a path, `*` is one key, `**` any number of them,
and `{a,b}` either. A rule never accepts just any value of ours: bounds.py says what that may be.
"""

import dataclasses
import functools
import re
from collections.abc import Callable
from typing import Any

from compat.fields import ABSENT, Field, same

type Check = Callable[[Field], object]


@dataclasses.dataclass(frozen=True)
class Rule:
    name: str
    pattern: re.Pattern[str]
    check: Check
    paths: tuple[str, ...]
    is_bound: bool  # the check itself holds our value to XProf's


RULES: list[Rule] = []


def allow(name: str, *paths: str, when: Check, is_bound: bool = False) -> None:
    def expression(path: str) -> str:
        path = re.sub(r"\{(.*?)\}", lambda match: f"(?:{match[1].replace(',', '|')})", path)
        return path.replace("/**", "(?:/.{0,})?").replace("*", "[^\n]*").replace("/", "\n")

    RULES.append(Rule(name, re.compile("|".join(map(expression, paths)), re.DOTALL), when, paths, is_bound))


@functools.cache
def _rules_for(path: str) -> list[Rule]:
    return [rule for rule in RULES if rule.pattern.fullmatch(path)]


def rule_for(field: Field) -> Rule | None:
    """The first that covers a difference."""
    # An event's own name decides nothing, and leaving it out keeps the paths few.
    is_in_event = field.path[5:6] == ("events",) and len(field.path) > 6
    path = (*field.path[:6], "", *field.path[7:]) if is_in_event else field.path
    rules = _rules_for("\n".join(key.replace("\n", " ") for key in path))
    return next((rule for rule in rules if rule.check(field)), None)


# What sort of trace it is, by XProf's own replies.


def theirs(f: Field) -> dict[str, Any]:
    return f.their_parents[0]


def ours(f: Field) -> dict[str, Any]:
    return f.our_parents[0]


def hardware(f: Field) -> str:
    return str(theirs(f)["op_profile"]["program"]["deviceType"])


def on_cpu(f: Field) -> bool:
    return hardware(f) == "CPU_ONLY"


def on_gpu(f: Field) -> bool:
    return hardware(f) == "GPU"


def on_tpu(f: Field) -> bool:
    return hardware(f) == "TPU"


def on_amd(f: Field) -> bool:
    return bool(theirs(f)["pod_viewer"]["deviceType"].startswith("AMD"))


def is_old_gpu_trace(f: Field) -> bool:
    """XProf finds its kernels, but no op for any."""
    return on_gpu(f) and not theirs(f)["hlo_stats"]["rows"]


def has_xla_on_cpu(f: Field) -> bool:
    return on_cpu(f) and bool(ours(f)["hlo_stats"]["rows"])


def has_allocations(f: Field) -> bool:
    return bool(theirs(f)["memory_profile"].get("memoryIds"))


def steps_differ(f: Field) -> bool:
    """XProf found no steps, or took calls for steps that we only infer."""
    page = ours(f)["overview_page"]
    is_inferred = any("inferred" in row["message"] for row in page["6"]["rows"].values())
    return is_inferred or not theirs(f)["overview_page"]["1"]["rows"]


def only_ours(f: Field) -> bool:
    return f.theirs is ABSENT


def only_theirs(f: Field) -> bool:
    return f.ours is ABSENT


def in_both(f: Field) -> bool:
    return type(f.ours) is type(f.theirs) or all(isinstance(value, int | float) for value in (f.ours, f.theirs))


def is_zero(value: Any) -> bool:
    return value in (0, "", "0", "0.0", "0.00", "0.0%", "Unknown")


# Tools

allow("advice", "smart_suggestion/suggestions/*", when=only_ours)
allow("other tools", "run_tools/{events_db,kernel_utilization}", when=only_theirs)
allow(
    "device names",
    "overview_page/2/p/device_type",
    "roofline_model/0/p/device_type",
    "pod_viewer/deviceType",
    when=lambda f: hardware(f) in f.ours and (on_gpu(f) or not f.theirs),
)
allow(
    "wording",
    "{overview_page,input_pipeline_analyzer}/1/p/{input_conclusion,summary_nextstep}",
    "overview_page/3/p/{statement,precision_statement,non_bottleneck_tip_types}",
    "{overview_page,input_pipeline_analyzer}/{1,3}/p/*_statement",
    "{overview_page,input_pipeline_analyzer}/1/rows/*/tooltip",
    when=in_both,
)
allow("wording", "overview_page/3/rows/*", when=only_theirs)
allow("wording", "input_pipeline_analyzer/3/rows/*/link", when=in_both)
allow("slowest core", "input_pipeline_analyzer/0/{cols,rows}/*", when=lambda f: on_tpu(f) and only_theirs(f))
allow(
    "training",
    "overview_page/2/p/is_training",
    "framework_op_stats/*/p/task_type",
    when=lambda f: (
        f.ours in ("true", "Training")
        and any(re.search(r"gradient|transpose\(", name) for name in ours(f)["framework_op_stats"]["1"]["rows"])
    ),
)
allow("host names", "pod_viewer/**/hostName", when=lambda f: f.ours == ours(f)["hosts"]["0"]["hostname"])

allow(
    "overview figures",
    "overview_page/0/p/{device_compute_*bit_percent,device_duty_cycle_*,*_utilization_relative_to_*}",
    "overview_page/0/p/{hbm_utilization_percent,mxu_utilization_percent,host_trace_level,idle_time_high_confidence_ps}",
    when=only_theirs,
)
allow(
    "overview figures",
    "overview_page/0/p/hardware_utilization_unavailable",
    when=lambda f: on_tpu(f) and f.ours == "true",
)
allow(
    "overview idle time", "overview_page/0/p/{host,device}_idle_time_percent", when=lambda f: on_gpu(f) and only_ours(f)
)
allow("overview idle time", "overview_page/0/p/host_idle_time_percent", when=lambda f: on_cpu(f) and is_zero(f.theirs))

# Steps

STEP_TABLE = "{overview_page,input_pipeline_analyzer}/1"
VERDICTS = (f"{STEP_TABLE}/p/*_bottleneck", "overview_page/3/p/*bottleneck")
PARTS = "{device_compute,device_to_device,device_collectives,host_compute,kernel_launch,infeed,compile,other}"

allow(
    "steps found",
    f"{STEP_TABLE}/rows/*",
    "pod_viewer/podStatsSequence/podStatsMap/*",
    "pod_viewer/diagnostics/warnings/*",
    "overview_page/6/rows/**",
    "input_pipeline_analyzer/4/rows/**",
    "roofline_model/1/rows/*",
    f"{STEP_TABLE}/p/{{steptime_ms_*,*_time_ms_avg,*_time_ms_sdv,*_ms_average,infeed_percent_*}}",
    *VERDICTS,
    when=steps_differ,
)
allow("steps found", "roofline_model/0/rows/{Average,[0-9]+}[|]*/**", when=steps_differ)
allow(
    "steps found",
    "trace_viewer@?/processes/*/threads/*/events/*",
    when=lambda f: steps_differ(f) and f.path[-1].startswith("Profiled batch"),
)
allow("one step", f"{STEP_TABLE}/p/{{*_sdv,*_deviation}}", when=lambda f: (f.ours, f.theirs) == ("0.0", "-nan"))


def _parts_add_up(f: Field) -> bool:
    """Both share out the same step."""
    totals = [
        sum(time for name, time in row.items() if name.isdigit() or (name.endswith("TimeMs") and name != "stepTimeMs"))
        for row in (f.our_row, f.their_row)
    ]
    return in_both(f) and same(*totals)


allow(
    "step parts",
    f"{STEP_TABLE}/rows/*/{{device*,hostCompute,kernelLaunch,infeed,compile,other}}TimeMs",
    "pod_viewer/**/stepBreakdownUs/[1-689]",
    when=_parts_add_up,
)
allow(
    "step parts",
    f"{STEP_TABLE}/p/{PARTS}_time_ms_{{avg,sdv}}",
    "pod_viewer/**/bottleneck",
    *VERDICTS,
    when=lambda f: (
        in_both(f) and ours(f)["pod_viewer"]["podStatsSequence"] != theirs(f)["pod_viewer"]["podStatsSequence"]
    ),
)
allow(
    "GPU step costs",
    "roofline_model/0/rows/[0-9]+[|]*/**",
    when=lambda f: on_gpu(f) and is_zero(f.theirs),
)

# Ops

OPS = "framework_op_stats/*/rows"
INSTRUCTIONS = "{hlo_stats,roofline_model/0}/rows"
TREE = "op_profile/*/by*"

allow(
    "ops on a CPU",
    f"{INSTRUCTIONS}/*",
    "overview_page/0/rows/*",
    f"{TREE}/children/*",
    when=lambda f: on_cpu(f) and only_ours(f),
)
allow("ops on a CPU", f"{TREE}/{{numChildren,metrics/**}}", when=lambda f: on_cpu(f) and f.theirs == 0)


def _is_xla_op(f: Field) -> bool:
    name = f.ours["operation"]
    rows = ours(f)["hlo_stats"]["rows"].values()
    return any(name in (row["hlo_op_name"], row["tf_op_name"].rpartition(":")[0], row["tf_op_name"]) for row in rows)


allow("ops on a CPU", f"{OPS}/*", when=lambda f: on_cpu(f) and only_ours(f) and _is_xla_op(f))
allow(
    "ops on a CPU",
    f"{OPS}/Host[|]IDLE/total_{{,self_}}time",
    "overview_page/0/p/host_{idle_time,tf_op}_percent",
    when=has_xla_on_cpu,
)
allow(
    "older GPU traces",
    f"{OPS}/*",
    f"{INSTRUCTIONS}/*",
    "kernel_stats/rows/*",
    "overview_page/0/rows/*",
    f"{TREE}/{{name,xla,numChildren,children/*,metrics/**}}",
    f"{OPS}/*IDLE/total_{{,self_}}time",
    "roofline_model/0/{p/*,rows/*Program*/*}",
    when=is_old_gpu_trace,
)
allow(
    "allocations as ops",
    f"{OPS}/*",
    when=lambda f: only_theirs(f) and has_allocations(f) and not f.theirs["total_time"],
)
allow(
    "allocations as ops",
    f"{OPS}/Host*/{{occurrences,avg_time,avg_self_time}}",
    when=lambda f: has_allocations(f) and f.our_row["occurrences"] < f.their_row["occurrences"],
)
allow(
    "allocations as ops",
    f"{OPS}/Host[|]IDLE/total_{{,self_}}time",
    "overview_page/0/p/{host_idle_time,host_tf_op,device_tf_op}_percent",
    when=has_allocations,
)
allow(
    "no ops on the host",
    "overview_page/0/p/host_idle_time_percent",
    f"{OPS}/Host[|]IDLE/*ost_*percent",
    when=lambda f: f.theirs in (1, "100.0%") and is_zero(f.ours),
)
allow(
    "types",
    f"{OPS}/*/type",
    "overview_page/0/rows/*/category",
    when=lambda f: f.theirs == "Unknown" and f.ours,
)


allow("eager iterators", f"{OPS}/Host[|]Iterator::*/eager", when=lambda f: f.ours == "Eager")
allow(
    "eager iterators",
    "overview_page/0/p/host_op_time_eager_percent",
    when=lambda f: (
        float(f.ours[:-1]) > float(f.theirs[:-1])
        and any(
            row["eager"] == "Eager"
            for key, row in ours(f)["framework_op_stats"]["1"]["rows"].items()
            if "|Iterator::" in key
        )
    ),
)


def _count_of(row: dict[str, Any]) -> float:
    return float(row["occurrences"])


allow(
    "executions",
    f"{INSTRUCTIONS}/*/{{occurrences,avg_time,avg_self_time}}",
    when=lambda f: (
        on_gpu(f) and f.our_row["category"] == "custom-call" and _count_of(f.our_row) < _count_of(f.their_row)
    ),
)
allow(
    "executions",
    f"{OPS}/Device*/{{occurrences,avg_time,avg_self_time}}",
    when=lambda f: on_gpu(f) and same(f.our_row["total_time"], f.their_row["total_time"]),
)
allow(
    "executions",
    f"{TREE}/**/metrics/{{occurrences,avgTimePs}}",
    when=lambda f: on_gpu(f) and _has_custom_call(f.our_parents[-2]) and _count_of(f.our_row) < _count_of(f.their_row),
)


def _has_custom_call(node: dict[str, Any]) -> bool:
    return node.get("xla", {}).get("category") == "custom-call" or any(map(_has_custom_call, node["children"].values()))


def _dropped_time(f: Field) -> float:
    """In microseconds: that of the instructions that XProf leaves out."""
    known = theirs(f)["hlo_stats"]["rows"]
    return float(sum(row["total_self_time"] for key, row in ours(f)["hlo_stats"]["rows"].items() if key not in known))


def _is_unplanned(row: dict[str, Any]) -> bool:
    return not row.get("hlo_op_expression", row.get("xla", {}).get("expression")) and not row.get("measured_memory_bw")


allow(
    "kernels with no instruction",
    f"{INSTRUCTIONS}/*",
    f"{OPS}/Device*",
    "overview_page/0/rows/*",
    f"{TREE}/**/children/*",
    when=lambda f: on_gpu(f) and only_ours(f) and _dropped_time(f) and _is_unplanned(f.ours),
)
allow(
    "kernels with no instruction",
    f"{OPS}/Device[|]IDLE/total_{{,self_}}time",
    f"{TREE}/{{numChildren,metrics/rawTime,children/IDLE/metrics/rawTime}}",
    "overview_page/0/rows/*/{selfTimePercent,cumulativeTimePercent}",
    when=lambda f: on_gpu(f) and _dropped_time(f),
)


def _rows_differ(f: Field) -> bool:
    our_times, their_times = (
        [(key, round(row["total_self_time"], 2)) for key, row in parents[-2].items()]
        for parents in (f.our_parents, f.their_parents)
    )
    return our_times != their_times


allow(
    "ranks and shares",
    f"{{{OPS},hlo_stats/rows,roofline_model/0/rows}}/*/{{rank,*total_self_time_percent}}",
    when=_rows_differ,
)

# Costs

FLOPS = "{*flop_rate,*operational_intensity,compute_efficiency,roofline_efficiency}"
BYTES = "{measured_memory_bw,hbm_bw,max_mem_bw_utilization,bound_by}"


def _is_heavier_for_them(ours: float, theirs: float) -> bool:
    """Its heaviest weight is that of a conversion."""
    return 0 < ours < theirs <= 100 * ours


def _has_children(f: Field) -> bool:
    node = f.our_parents[-2] if f.path[-2] == "metrics" else f.our_parents[-3]
    return bool(node["children"])


def _is_off_by_half(ours: float, theirs: float) -> bool:
    """A share of the peak stops at 1."""
    return same(max(ours, theirs), 2 * min(ours, theirs), 1e-4) or theirs == 1 < 2 * ours


NODE_FLOPS = f"{TREE}/**/metrics/{{rawFlops,bf16Flops,flops,uncappedFlops}}"
NODE_BYTES = f"{TREE}/**/metrics/{{rawBytesAccessedArray,bandwidthUtils}}/0"

allow(
    "library calls",
    f"{INSTRUCTIONS}/*/{FLOPS}",
    f"{INSTRUCTIONS}/*/{BYTES}",
    when=lambda f: on_gpu(f) and f.our_row["category"] == "custom-call",
)
allow(
    "library calls",
    NODE_FLOPS,
    NODE_BYTES,
    when=lambda f: (
        on_gpu(f) and any(node.get("xla", {}).get("category") == "custom-call" for node in f.our_parents[-3:-1])
    ),
)
allow(
    "elementwise FLOPs",
    f"{INSTRUCTIONS}/*/{FLOPS}",
    when=lambda f: on_gpu(f) and _is_heavier_for_them(f.our_row["model_flop_rate"], f.their_row["model_flop_rate"]),
)
allow(
    "elementwise FLOPs",
    NODE_FLOPS,
    when=lambda f: on_gpu(f) and _is_heavier_for_them(f.our_row["rawFlops"], f.their_row["rawFlops"]),
)
allow("summed costs", NODE_FLOPS, NODE_BYTES, when=lambda f: on_gpu(f) and _has_children(f))
allow(
    "summed costs",
    f"{OPS}/Device*/{FLOPS}",
    f"{OPS}/Device*/{BYTES}",
    f"roofline_model/0/rows/Total[|]0[|]Program*/{FLOPS}",
    f"roofline_model/0/rows/Total[|]0[|]Program*/{BYTES}",
    "overview_page/0/rows/*/flopRate",
    when=lambda f: on_gpu(f) and in_both(f),
)
allow(
    "AMD bandwidth",
    "roofline_model/0/p/{peak_hbm_bw,hbm_ridge_point}",
    "roofline_model/0/rows/*/{max_mem_bw_utilization,roofline_efficiency,optimal_flop_rate}",
    f"{TREE}/**/bandwidthUtils/0",
    when=lambda f: on_amd(f) and _is_off_by_half(float(f.ours), float(f.theirs)),
)
allow(
    "asynchronous copies",
    f"{INSTRUCTIONS}/*/{{hbm_bw,bound_by,roofline_efficiency,max_mem_bw_utilization}}",
    when=lambda f: on_tpu(f) and f.our_row["category"].startswith("copy-"),
)


allow(
    "TPU idle time",
    f"{{{OPS},hlo_stats/rows,roofline_model/0/rows,{TREE}}}/**",
    when=lambda f: on_tpu(f) and same(f.ours, f.theirs, 2e-5),
    is_bound=True,
)


allow(
    "FLOPs and idle time",
    "op_profile/*/by{Program,Category,Provenance}/metrics/{flops,uncappedFlops}",
    when=lambda f: same(f.ours, sum(child["metrics"][f.path[-1]] for child in f.our_parents[-2]["children"].values())),
)
allow(
    "kernels with no instruction",
    f"{TREE}/**/metrics/{{flops,uncappedFlops}}",
    when=lambda f: on_gpu(f) and _dropped_time(f) and same(f.our_row["rawFlops"], f.their_row["rawFlops"]),
)
allow(
    "programs with no HLO",
    f"{TREE}/children/*",
    when=lambda f: on_tpu(f) and theirs(f)["module_list"] == "NO_MODULE" and (only_ours(f) or f.path[-1] == "main"),
)


def _is_in_fusion(f: Field) -> bool:
    nodes = [node for node in f.their_parents if "metrics" in node]
    return on_tpu(f) and len(nodes) > 1 and not nodes[-1]["metrics"]["rawTime"] and "fusion" in nodes[-2]["name"]


allow(
    "parts of fusions",
    f"{TREE}/**/{{metrics/rawFlops,metrics/bf16Flops,metrics/occurrences,xla/expression,xla/sourceInfo/*}}",
    when=_is_in_fusion,
)
allow(
    "stacks",
    f"{TREE}/**/sourceInfo/stackFrame",
    when=lambda f: on_tpu(f) and f.ours.splitlines()[:1] == f.theirs.splitlines()[-1:],
)
allow(
    "stacks",
    f"{INSTRUCTIONS}/*/source_info",
    when=lambda f: on_tpu(f) and f.ours.rpartition("'>")[2] == f.theirs.rpartition("'>")[2],
)
allow(
    "HLO text",
    "graph_viewer/*/*_txt/*/*",
    when=lambda f: (
        in_both(f) and f.ours.partition(", backend_config=")[:2] == f.theirs.partition(", backend_config=")[:2]
    ),
)
allow(
    "tuples",
    "graph_viewer/*/adj_nodes/**",
    when=lambda f: any(each["opcode"] == "get-tuple-element" for each in f.their_parents[3]["operands"].values()),
)

# Kernels

allow(
    "kernel means",
    "kernel_stats/rows/*/avg_duration_us",
    when=lambda f: 0 < f.ours - f.theirs < 1e-3,
)
allow("launch shapes", "kernel_stats/rows/*/shmem_bytes", when=lambda f: on_amd(f) and f.theirs == 0)
allow(
    "launch shapes",
    "kernel_stats/rows/*/shmem_bytes",
    when=lambda f: f.ours == 0 and f.their_row["registers_per_thread"] > 512,
)
allow("launch shapes", "kernel_stats/rows/*/registers_per_thread", when=lambda f: f.ours == 0 and f.theirs > 512)


def _is_only_named_otherwise(f: Field) -> bool:
    name = f.path[2].split("|")[0]
    our_rows, their_rows = (
        [row for row in side["kernel_stats"]["rows"].values() if row["kernel_name"] == name]
        for side in (ours(f), theirs(f))
    )
    return any(not row["op_name"] for row in their_rows) and all(
        same(sum(row[column] for row in our_rows), sum(row[column] for row in their_rows))
        for column in ("occurrences", "total_duration_us")
    )


allow(
    "kernels with no op", "kernel_stats/rows/*", "kernel_stats/rows/*/{occurrences,*_us}", when=_is_only_named_otherwise
)
allow(
    "ranks and shares",
    "kernel_stats/rows/*/rank",
    when=lambda f: f.our_parents[-2].keys() != f.their_parents[-2].keys(),
)

# Memory

ALLOCATOR = "memory_profile/memoryProfilePerAllocator/*"


allow(
    "memory times",
    f"{ALLOCATOR}/{{profileSummary/peakStatsTimePs,timeline/*/timeOffsetPs}}",
    when=in_both,
)
allow(
    "memory times",
    f"{ALLOCATOR}/profileSummary/peakBytesUsageLifetime",
    when=lambda f: (
        int(f.theirs)
        < int(f.ours)
        == max(int(each["aggregationStats"]["peakBytesInUse"]) for each in f.their_parents[3]["timeline"].values())
    ),
)
allow(
    "memory samples",
    f"{ALLOCATOR}/timeline/*",
    when=lambda f: only_ours(f) or len(f.their_row) == 1000,
)
allow("memory samples", f"{ALLOCATOR}/timeline/*/activityMetadata/*", when=lambda f: len(f.their_parents[4]) == 1000)
allow("memory steps", f"{ALLOCATOR}/timeline/*/activityMetadata/stepId", when=in_both)
allow("undefined fragmentation", f"{ALLOCATOR}/**/fragmentation", when=lambda f: (f.ours, f.theirs) == (0, "NaN"))
allow(
    "memory names",
    f"{ALLOCATOR}/timeline/*/activityMetadata/{{tfOpName,regionType}}",
    when=lambda f: (f.ours, f.theirs) == ("", "(null)"),
)
allow(
    "live blocks",
    f"{ALLOCATOR}/live/**",
    when=lambda f: (
        sum(block["bytes"] for block in f.our_parents[4].values())
        == int(f.their_parents[3]["profileSummary"]["peakStats"]["peakBytesInUse"])
    ),
)
allow("colours", "memory_viewer/*/bufferBlocks/*/color", when=in_both)
allow(
    "planned memory",
    "memory_viewer/*/{maxHeap,maxHeapBySize}/**",
    when=lambda f: (
        "heapSizes" not in (plan := f.their_parents[2])
        and plan["totalBufferAllocationMib"] > plan["indefiniteBufferAllocationMib"]
    ),
)
allow(
    "planned memory",
    "memory_viewer/*/{peakUnpaddedHeapMib,unpaddedHeapSizes/*}",
    when=lambda f: on_tpu(f) and f.ours < f.theirs,
)

# Counters and transfers

allow(
    "counter descriptions",
    "perf_counters/rows/*/{Description,Set}",
    when=lambda f: f.path[2].split("|")[2].startswith("vf_"),
)
allow("ICI rows", "utilization_viewer/rows/*ICI*#1", when=only_theirs)

# The trace

TRACE = "trace_viewer@?"
THREAD = f"{TRACE}/processes/*/threads/*"
EVENT = f"{THREAD}/events/*"
HIDDEN = re.compile(r"Memory(Dea|A)llocation|.*(Produce|Consume)|ParallelInterleaveInitializeInput")


def _is_hidden(name: str) -> bool:
    return bool(HIDDEN.fullmatch(name.partition("#")[0]))


allow("hidden events", EVENT, when=lambda f: only_ours(f) and _is_hidden(f.path[-1]))
allow("hidden events", THREAD, when=lambda f: only_ours(f) and all(map(_is_hidden, f.ours["events"])))
allow("hidden events", f"{EVENT}/args/{{_c,_ct,_p,_pt,_r,flops,program_id,symbol_id}}", when=only_ours)
allow("hidden events", f"{TRACE}/fullTimespan/0", when=lambda f: has_allocations(f) and f.ours < f.theirs)
allow("hidden events", f"{TRACE}/fullTimespan/1", when=lambda f: has_allocations(f) and f.ours > f.theirs)
allow("derived rows", EVENT, when=lambda f: only_theirs(f) and f.path[-1].startswith("ThreadpoolListener::Region"))
allow(
    "derived rows",
    f"{TRACE}/processes/*/threads/{{Framework Name Scope,Framework Ops,Source code,Host Offload Ops}}*",
    f"{TRACE}/processes/*/threads/XLA {{Modules,Ops}} - *",
    when=only_theirs,
)
allow(
    "derived rows",
    f"{TRACE}/processes/*/threads/{{Modules,Name scopes,Framework ops,Async XLA Ops}}*",
    f"{TRACE}/processes/*Steps",
    when=only_ours,
)
allow(
    "derived rows",
    f"{TRACE}/processes/*",
    when=lambda f: only_ours(f) and has_allocations(f) and f.path[-1].endswith("Memory in use"),
)
allow("derived rows", f"{TRACE}/totalCounterEvents", when=lambda f: has_allocations(f) and f.ours > f.theirs)
allow("derived rows", f"{TRACE}/returnedEventsSize", when=in_both)
allow("derived rows", f"{TRACE}/processes/*/threads/counters_*", when=only_ours)
allow("trace ids", f"{EVENT}/args/uid", when=in_both)
allow("trace ids", f"{EVENT}/z", f"{TRACE}/stackFrames/*", when=only_theirs)
allow("trace ids", f"{TRACE}/processes/*TPU*/pid", f"{TRACE}/processes/*GPU*/threads/Stream*/tid", when=in_both)
allow(
    "flows",
    f"{EVENT}/{{bind_id,cat,flow_in,flow_out,args/flow}}",
    when=lambda f: f.path[-1] != "flow" or only_theirs(f),
)
allow(
    "event steps",
    f"{EVENT}/args/{{group_id,step_name}}",
    when=lambda f: only_ours(f) or steps_differ(f) or is_old_gpu_trace(f),
)
allow("event arguments", f"{EVENT}/args/is_eager", when=only_theirs)
allow("event arguments", f"{EVENT}/args/*", when=lambda f: f.theirs == "<opaque bytes>" and f.ours.endswith(" bytes)"))
allow("viewer switches", f"{TRACE}/details/*", when=only_theirs)
allow("viewer switches", f"{TRACE}/filteredByVisibility", when=lambda f: f.ours is False)
