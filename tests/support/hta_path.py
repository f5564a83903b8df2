"""usage: hta_path.py TRACE ANNOTATION INSTANCE

Prints HolisticTraceAnalysis's critical path through one annotated range as JSON. Runs in the `hta` environment.
"""

import json
import os
import sys
from pathlib import Path

os.environ["HTA_DISABLE_NS_ROUNDING"] = "0"

from hta.analyzers.critical_path_analysis import CriticalPathAnalysis
from hta.common.trace import Trace

path, annotation, instance = sys.argv[1:]
trace = Trace({0: path}, str(Path(path).parent))
trace.load_traces(include_last_profiler_step=True, use_multiprocessing=False)
graph, found = CriticalPathAnalysis.critical_path_analysis(trace, 0, annotation, int(instance))
assert found
edges = graph.get_critical_path_breakdown()
kernels = edges[edges["bound_by"].str.startswith("gpu_") & (edges["type"] == "critical_path_operator")]
events = trace.get_trace(0)
print(
    json.dumps(
        {
            "bound_us": edges.groupby("bound_by")["duration"].sum().to_dict(),
            "correlations": sorted(int(events.loc[index, "correlation"]) for index in kernels["event_idx"]),
        }
    )
)
