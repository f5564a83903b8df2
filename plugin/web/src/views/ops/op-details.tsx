import { formatMicros, formatValue, plural } from "../../lib/format";
import { toEvents, toInstruction } from "../../state/links";
import { update } from "../../state/url";
import { Facts } from "../../widgets/facts";
import { IconButton } from "../../widgets/icon";
import { Link } from "../../widgets/link";
import { SourceLink } from "../../widgets/source-link";
import { KindLabel } from "../../widgets/swatch";
import type { ProfileRow } from "./rows";
import type { OpNode } from "./tree";

export function OpDetails({ node, op }: { node: OpNode; op: ProfileRow }) {
  const rate = (unit: string, amount: number | null) =>
    amount && node.time_us ? formatValue(unit, (amount / node.time_us) * 1e6) : null;
  return (
    <aside class="op-details" aria-label="Op">
      <header>
        <h2>{op.name}</h2>
        <IconButton icon="close" label="Close" onClick={() => update({ op: null })} />
      </header>
      <Facts
        facts={[
          ["Ran", <Link to={toEvents(op.name)}>{plural(node.count, "time")}</Link>],
          ["Mean self time", formatMicros(node.time_us / node.count)],
          ["FLOP/s", rate("flops", node.flops)],
          ["Bandwidth", rate("bytes_per_second", node.moved_bytes)],
          ["Kind", <KindLabel kind={op.kind} />],
          ["Framework op", op.op !== op.name && op.op],
          ["Type", op.type],
          ["Category", op.category !== op.type && op.category],
          [
            "Program",
            op.program && (
              <Link to={toInstruction(op.program, op.name)} title="See it in the graph">
                {op.program}
              </Link>
            ),
          ],
          ["Source", op.source && <SourceLink at={op.source} />],
        ]}
      />
      {op.expression && <pre>{op.expression}</pre>}
    </aside>
  );
}
