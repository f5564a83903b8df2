import { useState } from "preact/hooks";
import { apiUrl, getJson, messageOf, type Params } from "../../api/client";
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
  const canAsk = useJson<boolean>(apiUrl("ask", {})).data;
  const hasCode = useJson<{ has_root: boolean }>(canAsk ? apiUrl("source", { at: "." }) : null).data?.has_root;
  if (!canAsk) return null;
  const submit = (event: SubmitEvent & { currentTarget: HTMLFormElement }) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.currentTarget)) as Params;
    setState({ waiting: true });
    getJson<Answer>(apiUrl("ask", { run: run.name, hosts: param("hosts"), steps: param("steps"), ...fields })).then(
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
        {hasCode && <input name="source" class="file" aria-label="Source file" placeholder="Also send, as train.py" />}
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
