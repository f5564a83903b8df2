import { useState } from "preact/hooks";
import { apiUrl, getJson, messageOf } from "../../api/client";
import { useJson, useRun } from "../../api/hooks";
import { param } from "../../state/url";
import { Failure } from "../../widgets/loaded";
import { WithCode } from "../../widgets/note";

interface Answer {
  model: string;
  text: string;
  left_out: string | null;
}

/** Absent unless a model is configured. */
export function Ask() {
  const run = useRun();
  const [state, setState] = useState<{ waiting?: boolean; answer?: Answer; error?: string }>({});
  if (!useJson<boolean>(apiUrl("ask", {})).data) return null;
  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }) => {
    event.preventDefault();
    const question = String(new FormData(event.currentTarget).get("question"));
    setState({ waiting: true });
    getJson<Answer>(apiUrl("ask", { run: run.name, hosts: param("hosts"), steps: param("steps"), question })).then(
      (answer) => setState({ answer }),
      (error) => setState({ error: messageOf(error) }),
    );
  };
  const { waiting, answer, error } = state;
  return (
    <div class="ask">
      <form onSubmit={submit}>
        <input
          name="question"
          required
          maxLength={1000}
          aria-label="Question"
          placeholder="Ask your language model. It gets the verdict, this advice and the critical path"
        />
        <button type="submit" disabled={waiting}>
          {waiting ? "Asking…" : "Ask"}
        </button>
      </form>
      {error && <Failure message={error} />}
      {answer && (
        <output>
          <span class="hint">
            A language model's answer, which may be wrong ({answer.model || "unnamed"})
            {answer.left_out && `. Its context had no room for ${answer.left_out}`}
          </span>
          <p>
            <WithCode text={answer.text} />
          </p>
        </output>
      )}
    </div>
  );
}
