"""usage: hta_tool.py TRACE...

Prints HolisticTraceAnalysis's figures for each PyTorch trace as JSON. Runs in the `hta` environment.

Left to itself it rounds times to microseconds, drops the last step, and counts as device work a stream's waits and
host ops that name a stream. These are turned off, so that its arithmetic is applied to what ran on the device.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

os.environ["HTA_DISABLE_NS_ROUNDING"] = "1"

from hta.analyzers.breakdown_analysis import BreakdownAnalysis
from hta.analyzers.communication_analysis import CommunicationAnalysis
from hta.analyzers.cuda_kernel_analysis import CudaKernelAnalysis
from hta.analyzers.trace_counters import TraceCounters
from hta.common.trace import Trace


def stream_figures(trace: Trace) -> dict[str, dict[str, float]]:
    events = trace.traces[0]
    waits, _ = BreakdownAnalysis.get_idle_time_breakdown(trace, 30_000, visualize=False)
    streams: dict[str, dict[str, float]] = {f"Stream {stream}": {} for stream in waits["stream"]}
    for row in waits.itertuples():
        streams[f"Stream {row.stream}"][f"{row.idle_category}_us"] = row.idle_time / 1000
    delays = CudaKernelAnalysis.cuda_kernel_launch_stats(trace, visualize=False)[0]
    delays = delays.merge(events[events["stream"] != -1][["correlation", "stream"]], on="correlation")
    for stream, delay in delays.groupby("stream")["launch_delay"]:
        streams[f"Stream {stream}"].update(
            launches=len(delay), mean_delay_us=delay.mean() / 1000, max_delay_us=delay.max() / 1000
        )
    if len(delays):
        for stream, depth in TraceCounters.get_queue_length_time_series(trace)[0].groupby("stream")["queue_length"]:
            streams[f"Stream {int(stream)}"]["max_queue"] = depth.max()
    return streams


def figures(path: str) -> dict[str, Any]:
    trace = Trace({0: path}, str(Path(path).parent))
    trace.parse_traces(use_multiprocessing=False)
    symbols, events = trace.symbol_table.get_sym_table(), trace.traces[0]
    category = events["cat"].map(symbols.__getitem__)
    events.loc[category == "cpu_op", "stream"] = -1
    events = trace.traces[0] = events[category != "cuda_sync"].copy()
    # As nanoseconds, since it cuts each overlap down to a whole number.
    events["ts"] = ((events["ts"] - events["ts"].min()).astype(float) * 1000).round()
    events["dur"] = (events["dur"].astype(float) * 1000).round()
    split = BreakdownAnalysis.get_temporal_breakdown(trace, visualize=False).iloc[0]
    types, kernels = BreakdownAnalysis.get_gpu_kernel_breakdown(
        trace, visualize=False, duration_ratio=1, num_kernels=10**6, include_memory_kernels=False
    )
    has_collectives = any(name.startswith("nccl") for name in kernels["name"])
    overlap = CommunicationAnalysis.get_comm_comp_overlap(trace, visualize=False) if has_collectives else None
    return {
        "streams": stream_figures(trace),
        "overlap_percent": None if overlap is None else overlap["comp_comm_overlap_pctg"].iloc[0],
        "idle_us": split["idle_time(us)"] / 1000,
        "compute_us": split["compute_time(us)"] / 1000,
        "non_compute_us": split["non_compute_time(us)"] / 1000,
        "exposed_communication_us": float(types[types["kernel_type"] == "COMMUNICATION"]["sum"].sum()) / 1000,
        "kernels_us": dict(zip(kernels["name"], kernels["sum (us)"] / 1000, strict=True)),
    }


if __name__ == "__main__":
    print(json.dumps({path: figures(path) for path in sys.argv[1:]}, default=float))
