import { useRun, useTable } from "../../api/hooks";
import { formatBytes } from "../../lib/format";
import { param, update } from "../../state/url";
import { Card } from "../../widgets/card";
import { Choice, chosen } from "../../widgets/choice";
import { Loaded } from "../../widgets/loaded";
import { Note } from "../../widgets/note";
import { type Allocator, AllocatorReport } from "./allocator";
import { MemoryCounters } from "./counters";
import { keyOf } from "./owned";
import { PlannedMemory } from "./planned";
import "./memory.css";

function Allocators({ allocators }: { allocators: Allocator[] }) {
  const manyHosts = useRun().hosts.length > 1;
  const fullest = allocators.reduce((a, b) => (b.peak_bytes > a.peak_bytes ? b : a));
  const picked = allocators.find((allocator) => keyOf(allocator) === param("allocator")) ?? fullest;
  return (
    <>
      <label class="picker">
        <span>Allocator</span>
        <select value={keyOf(picked)} onChange={(event) => update({ allocator: event.currentTarget.value })}>
          {allocators.map((row) => (
            <option key={keyOf(row)} value={keyOf(row)}>
              {row.allocator}
              {manyHosts && ` on ${row.host}`} (peak {formatBytes(row.peak_bytes)})
            </option>
          ))}
        </select>
      </label>
      <AllocatorReport allocator={picked} />
    </>
  );
}

function RecordedMemory() {
  return (
    <Loaded reply={useTable<Allocator>("memory")}>
      {({ rows, note }) =>
        rows.length > 0 ? (
          <Allocators allocators={rows} />
        ) : (
          <>
            <Card title="No allocator events">
              <Note text={note} />
            </Card>
            <MemoryCounters />
          </>
        )
      }
    </Loaded>
  );
}

const FORMS = [
  ["recorded", "Recorded"],
  ["planned", "Planned"],
] as const;

export function MemoryView() {
  return (
    <div class="sheet memory">
      <Choice name="memory.as" label="Which memory" options={FORMS} />
      {chosen("memory.as", FORMS) === "planned" ? <PlannedMemory /> : <RecordedMemory />}
    </div>
  );
}
