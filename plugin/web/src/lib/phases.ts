// The phases of the table `phases`, in words and colours.

const PHASES = new Map<string, [title: string, color: string]>([
  ["train", ["Training steps", "hsl(238 50% 70%)"]],
  ["eval", ["Evaluation steps", "hsl(182 45% 55%)"]],
  ["prefill", ["Prefill steps", "hsl(310 40% 70%)"]],
  ["decode", ["Decode steps", "hsl(258 50% 72%)"]],
  ["warm_up", ["Warm-up steps", "hsl(346 70% 80%)"]],
  ["cut", ["Cut steps", "hsl(32 28% 62%)"]],
  ["start_up", ["Start-up", "hsl(220 8% 76%)"]],
  ["validation", ["Validation", "hsl(130 35% 62%)"]],
  ["checkpoint", ["Checkpoints", "hsl(40 75% 62%)"]],
  ["epoch_end", ["Ends of epochs", "hsl(70 45% 58%)"]],
  ["between_steps", ["Pauses between steps", "hsl(196 60% 76%)"]],
  ["profiler", ["The profiler's pauses", "hsl(20 30% 70%)"]],
  ["shutdown", ["Shutdown", "hsl(220 8% 54%)"]],
]);

export function phaseTitle(phase: string): string {
  return PHASES.get(phase)?.[0] ?? phase;
}

export function phaseColor(phase: string): string {
  return PHASES.get(phase)?.[1] ?? "var(--muted)";
}
