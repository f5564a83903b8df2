import { useRef, useState } from "preact/hooks";
import { apiUrl, getJson, messageOf } from "../api/client";
import { toRun } from "../state/links";
import { refreshListing } from "../state/listing";
import { navigate } from "../state/url";
import "./capture.css";

interface Job {
  pid: number;
  name: string;
}

const SERVER = "server";

const DETAILS = {
  "Ops, spans and counters": { level: "L1" },
  "Only spans and counters": { level: "L0" },
  "Also sampled stacks": { level: "L1", mode: "sample" },
  "Also Python calls and allocations": { level: "L2" },
};

function captureUrl(form: FormData): string {
  const text = (name: string) => String(form.get(name) ?? "");
  const seconds = Number(text("seconds"));
  if (text("source") !== SERVER) {
    return apiUrl("capture", { pid: text("source"), seconds, ...DETAILS[text("detail") as keyof typeof DETAILS] });
  }
  const query = {
    service_addr: text("addresses"),
    duration: String(Math.ceil(seconds * 1000)),
    python_tracer_level: form.has("python") ? "1" : "0",
  };
  return `capture_profile?${new URLSearchParams(query)}`;
}

function Fields({ source }: { source: string }) {
  if (source !== SERVER) {
    return (
      <label>
        <span>Record</span>
        <select name="detail">
          {Object.keys(DETAILS).map((detail) => (
            <option key={detail}>{detail}</option>
          ))}
        </select>
      </label>
    );
  }
  return (
    <>
      <label>
        <span>Addresses</span>
        <input name="addresses" required placeholder="localhost:9012, localhost:9013" />
      </label>
      <label>
        <span>Python calls</span>
        <input name="python" type="checkbox" />
      </label>
    </>
  );
}

/** Has a running job write a new run, and opens it. */
export function Capture() {
  const menu = useRef<HTMLFormElement>(null);
  const [jobs, setJobs] = useState<Job[]>([]);
  const [picked, setPicked] = useState("");
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  const sources = [...jobs.map(({ pid }) => String(pid)), SERVER];
  const source = sources.includes(picked) ? picked : (sources[0] ?? SERVER);
  const fail = (error: unknown) => setState({ error: messageOf(error) });

  async function capture(form: HTMLFormElement) {
    const url = captureUrl(new FormData(form));
    setState({ busy: true });
    const { run } = await getJson<{ run: string }>(url);
    await refreshListing();
    setState({});
    menu.current?.hidePopover();
    navigate(toRun(run));
  }

  return (
    <>
      <button type="button" popovertarget="capture" onClick={() => getJson<Job[]>(apiUrl("jobs")).then(setJobs, fail)}>
        {state.busy ? "Capturing…" : "Capture"}
      </button>
      <form
        id="capture"
        ref={menu}
        class="menu capture"
        popover="auto"
        aria-label="Capture"
        onSubmit={(event) => {
          event.preventDefault();
          capture(event.currentTarget).catch(fail);
        }}
      >
        <label>
          <span>From</span>
          <select name="source" value={source} onChange={(event) => setPicked(event.currentTarget.value)}>
            {jobs.map(({ pid, name }) => (
              <option key={pid} value={pid}>
                {name} ({pid})
              </option>
            ))}
            <option value={SERVER}>A TensorFlow or JAX profiler server</option>
          </select>
        </label>
        <Fields source={source} />
        <label>
          <span>Seconds</span>
          <input name="seconds" type="number" min="0.1" max="3600" step="any" defaultValue="2" required />
        </label>
        <p class="hint">
          A job on this machine is listed if it has run <code>import xplainer</code>. Others can serve with{" "}
          <code>jax.profiler.start_server(9012)</code> or <code>tf.profiler.experimental.server.start(9012)</code>.
        </p>
        {state.error && (
          <p class="strip error" role="alert">
            {state.error}
          </p>
        )}
        <button type="submit" disabled={state.busy}>
          {state.busy ? "Capturing…" : "Start"}
        </button>
      </form>
    </>
  );
}
