import { useState } from "preact/hooks";
import { messageOf } from "../api/client";

/** For work that changes something on the server: `attempt` runs it, and `failure` shows why the last did not succeed. */
export function useAction() {
  const [message, setMessage] = useState("");
  const attempt = (work: () => Promise<unknown>) => {
    setMessage("");
    work().catch((error) => setMessage(messageOf(error)));
  };
  const failure = message && (
    <p class="strip error" role="alert">
      {message}
    </p>
  );
  return { attempt, failure };
}
