import type { ComponentChildren } from "preact";
import { type Reply, retry } from "../api/hooks";
import { useProgress } from "../api/progress";

export function Failure({ title, message }: { title?: string; message: string }) {
  return (
    <div class="failure" role="alert">
      {title && <h2>{title}</h2>}
      <p>{message}</p>
      <button type="button" onClick={retry}>
        Try again
      </button>
    </div>
  );
}

export function Waiting({ text = "Loading…" }: { text?: string }) {
  const progress = useProgress();
  return (
    <p class="waiting" role="status">
      {text}
      {progress && <br />}
      {progress}
    </p>
  );
}

/** Shows a reply's data through `children`, or why there is none. */
export function Loaded<T>({ reply, children }: { reply: Reply<T>; children: (data: T) => ComponentChildren }) {
  if (reply.error) return <Failure message={reply.error} />;
  return reply.data ? children(reply.data) : <Waiting />;
}
