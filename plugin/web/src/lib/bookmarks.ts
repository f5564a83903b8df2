// XProf's addresses, in our terms. `run` and `hosts` mean the same in both.

const TOOLS: Record<string, Record<string, string>> = {
  overview_page: { view: "overview" },
  pod_viewer: { view: "overview" },
  megascale_stats: { view: "overview" },
  smart_suggestion: { view: "overview" },
  trace_viewer: { view: "timeline" },
  op_profile: { view: "ops", "ops.as": "op_profile" },
  framework_op_stats: { view: "ops", "ops.as": "ops" },
  tensorflow_stats: { view: "ops", "ops.as": "ops" },
  hlo_stats: { view: "ops", "ops.as": "op_profile" },
  kernel_stats: { view: "ops", "ops.as": "kernels" },
  roofline_model: { view: "ops", "ops.as": "roofline" },
  graph_viewer: { view: "ops", "ops.as": "graph" },
  perf_counters: { view: "ops", "ops.as": "counters", "counters.as": "hardware_counters" },
  utilization_viewer: { view: "ops", "ops.as": "counters", "counters.as": "counter_utilization" },
  memory_profile: { view: "memory", "memory.as": "recorded" },
  memory_viewer: { view: "memory", "memory.as": "planned" },
  input_pipeline_analyzer: { view: "input" },
  inference_profile: { view: "requests" },
};

const RENAMED = {
  host: "hosts",
  module_name: "program",
  moduleName: "program",
  opName: "node",
  node_name: "node",
  graph_width: "graph.width",
  group_by: "group",
  memory_space: "space",
};

const OTHERS = ["tag", "tool", "session_path", "run_path", "program_id", "view_start", "view_end"];

/** What only the server knows. */
export interface Lookup {
  runs(): Promise<string[]>;
  programs(run: string): Promise<string[]>;
  /** The time of the run's first event, as XProf counts it. */
  startMs(run: string): Promise<number>;
}

/** The run in this folder: ours are named by their path in the logdir, without "plugins/profile". */
function runAt(folder: string, runs: string[]): string | undefined {
  const path = `/${folder}/`.replace(/\/+/g, "/").replace("/plugins/profile/", "/");
  return runs.filter((run) => path.endsWith(`/${run}/`)).sort((a, b) => b.length - a.length)[0];
}

/** The changes that turn an address of XProf's into ours; none if it is not one. */
export async function fromXProf(query: URLSearchParams, lookup: Lookup): Promise<Record<string, string | null>> {
  const theirs = [...Object.keys(RENAMED), ...OTHERS].filter((key) => query.has(key));
  // TensorBoard's other tabs have a `tag` of their own.
  const tool = (query.get("tag") || query.get("tool") || "").replace(/[@^]+$/, "");
  const place = Object.hasOwn(TOOLS, tool) ? TOOLS[tool] : undefined;
  const patch: Record<string, string | null> = { ...place };
  for (const key of theirs) if (place || key !== "tag") patch[key] = null;
  for (const [from, to] of Object.entries(RENAMED)) {
    const value = query.get(from);
    if (value && value !== "ALL_HOSTS" && !query.get(to)) patch[to] = value;
  }
  if (patch.group === "provenance") patch.group = "scope";
  if (tool === "overview_page" || tool === "pod_viewer") patch.hosts = null;

  const parent = query.get("run_path");
  const folder = query.get("session_path") || (parent && query.get("run") && `${parent}/${query.get("run")}`);
  if (folder) patch.run = runAt(folder, await lookup.runs()) ?? folder;
  const run = patch.run ?? query.get("run");
  const id = query.get("program_id");
  if (run && id && !patch.program) {
    patch.program = (await lookup.programs(run)).find((name) => name.endsWith(`(${id})`)) ?? null;
  }
  const [start, end] = [Number(query.get("view_start")), Number(query.get("view_end"))];
  if (run && end > start) {
    const first = await lookup.startMs(run);
    patch.from = String(Math.round((start - first) * 1e9));
    patch.to = String(Math.round((end - first) * 1e9));
  }
  return patch;
}
