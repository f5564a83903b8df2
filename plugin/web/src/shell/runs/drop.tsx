// Opening files from the browser's own machine, by a drop anywhere on the page or by a button.
import { signal } from "@preact/signals";
import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../api/client";
import { refreshListing } from "../../state/listing";
import { openTab } from "../../state/tabs";
import { type Dropped, fromFiles, fromTransfer, titleOf, upload } from "./upload";

const sending = signal<{ title: string; percent: number; controller: AbortController } | null>(null);
const failure = signal("");

async function open(files: Promise<Dropped[]> | Dropped[]): Promise<void> {
  if (sending.peek()) {
    failure.value = "Wait for the files that are being copied, or cancel them.";
    return;
  }
  const controller = new AbortController();
  let title = "the files";
  const report = (percent: number) => {
    sending.value = { title, percent, controller };
  };
  failure.value = "";
  report(0);
  try {
    const dropped = await files;
    if (dropped.length === 0) throw new Error("there are none");
    title = titleOf(dropped);
    const run = await upload(dropped, controller.signal, report);
    await refreshListing();
    openTab(run);
  } catch (error) {
    if (!controller.signal.aborted)
      failure.value = `Cannot open ${title}: ${messageOf(error).replace(`${title}/${title}: `, "it ")}`;
  }
  sending.value = null;
}

export function OpenFiles() {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" title="Or drop files or a folder on the page" onClick={() => input.current?.click()}>
        Open files…
      </button>
      <input
        ref={input}
        type="file"
        multiple
        hidden
        onChange={({ currentTarget }) => {
          if (currentTarget.files?.length) open(fromFiles(currentTarget.files));
          currentTarget.value = "";
        }}
      />
    </>
  );
}

function useDropping(): boolean {
  // Entering a child comes before leaving its parent, so only a count tells when the window is left.
  const [depth, setDepth] = useState(0);
  useEffect(() => {
    const controller = new AbortController();
    const on = (type: "dragenter" | "dragleave" | "dragover" | "drop", act: (transfer: DataTransfer) => void) => {
      const handle = (event: DragEvent) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        // Or the SQL editor would paste the trace.
        event.stopPropagation();
        event.preventDefault();
        act(event.dataTransfer);
      };
      addEventListener(type, handle, { capture: true, signal: controller.signal });
    };
    on("dragenter", () => setDepth((count) => count + 1));
    on("dragleave", () => setDepth((count) => Math.max(count - 1, 0)));
    on("dragover", (transfer) => Object.assign(transfer, { dropEffect: "copy" }));
    on("drop", (transfer) => {
      setDepth(0);
      open(fromTransfer(transfer));
    });
    return () => controller.abort();
  }, []);
  return depth > 0;
}

/** Takes drops, and tells how they go. */
export function DropTarget() {
  const isDropping = useDropping();
  const state = sending.value;
  const dismiss = () => {
    failure.value = "";
  };
  if (!isDropping && !state && !failure.value) return null;
  return (
    <section aria-label="Dropped files">
      {isDropping && <p class="drop-veil">Drop traces or a folder to open them. The logdir is not changed.</p>}
      {state && (
        <p class="strip with-button">
          <span role="status">{state.percent < 100 ? `Copying ${state.title}…` : `Reading ${state.title}…`}</span>
          <progress max={100} value={state.percent} aria-label="Copied" />
          {state.percent < 100 && (
            <button type="button" onClick={() => state.controller.abort()}>
              Cancel
            </button>
          )}
        </p>
      )}
      {failure.value && (
        <p class="strip error with-button">
          <span role="alert">{failure.value}</span>
          <button type="button" onClick={dismiss}>
            Dismiss
          </button>
        </p>
      )}
    </section>
  );
}
