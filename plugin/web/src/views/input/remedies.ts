interface Stage {
  stage: string;
  path: string;
  background: boolean;
}

const BY_STAGE: [name: RegExp, remedy: string][] = [
  [
    /^(Parallel(Map|Batch)|MapAndBatch)/,
    "Raise its `num_parallel_calls`, make its function cheaper, or `.cache()` its result.",
  ],
  [/^Map/, "Run it in parallel, with `.map(f, num_parallel_calls=tf.data.AUTOTUNE)`, or `.cache()` its result."],
  [
    /^(TFRecord|TextLine|FixedLengthRecord)/,
    "Read several files at once, with `.interleave(read, num_parallel_calls=tf.data.AUTOTUNE)`.",
  ],
  [/Interleave|^FlatMap/, "Use `.interleave` with a higher `cycle_length` and `num_parallel_calls`."],
  [/^(Filter|Batch|PaddedBatch|Unbatch)/, "It takes one element at a time: make it cheaper, or `.cache()` its result."],
  [/^Shuffle/, "Its buffer is slow to fill: lower `buffer_size`."],
  [/^Generator/, "A Python generator runs on one thread: move its work into a parallel `.map`."],
];

/** What usually helps when `slowest` is the bottleneck among `stages`. */
export function remedyFor(slowest: Stage, stages: Stage[]): string {
  if (slowest.path.startsWith("DataLoader")) {
    if (stages.some((stage) => stage.background))
      return "Raise the loader's `num_workers`, or make this stage cheaper.";
    return "Give the loader more `num_workers`. `with xplainer.Profiler(logdir):` shows the stages inside the workers.";
  }
  const name = slowest.stage.replace(/^\d+:/, "");
  return BY_STAGE.find(([pattern]) => pattern.test(name))?.[1] ?? "Make it cheaper, or run it ahead of the steps.";
}
