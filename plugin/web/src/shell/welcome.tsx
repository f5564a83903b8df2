import { Card } from "../widgets/card";
import { OpenFiles } from "./runs/drop";

/** For a logdir without runs: the line of code that captures one. */
export function Welcome({ logdir }: { logdir: string }) {
  const path = JSON.stringify(logdir);
  const recipes = {
    "Any program": `xplainer capture --logdir ${path} -- python train.py`,
    Keras: `model.fit(data, callbacks=[keras.callbacks.TensorBoard(${path}, profile_batch=(2, 6))])`,
    TensorFlow: `with tf.profiler.experimental.Profile(${path}):\n    train()`,
    JAX: `with jax.profiler.trace(${path}):\n    train()`,
    PyTorch: `with torch.profiler.profile(on_trace_ready=torch.profiler.tensorboard_trace_handler(${path})):\n    train()`,
  };
  return (
    <main>
      <div class="sheet welcome">
        <h2>No traces yet</h2>
        <p>
          Capture one into <code>{logdir}</code> and it will open here by itself.
        </p>
        <p>
          Or drop a trace on this page. <OpenFiles />
        </p>
        {Object.entries(recipes).map(([title, code]) => (
          <Card key={title} title={title}>
            <pre>{code}</pre>
          </Card>
        ))}
      </div>
    </main>
  );
}
