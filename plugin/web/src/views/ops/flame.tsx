import { formatMicros, formatNumber, formatPercent } from "../../lib/format";
import { kindColor } from "../../lib/kinds";
import { largest } from "../../lib/numbers";
import { OpName } from "../../widgets/op-name";
import { withTip } from "../../widgets/tooltip";
import { flameFrames, type OpNode } from "./tree";

const FRAME_HEIGHT = 22;
const NARROWEST = 0.002;
const NARROWEST_NAMED = 0.02;

interface Look {
  color: string;
  facts: [string, string][];
}

function describeOp(node: OpNode): Look {
  return {
    color: kindColor(node.op?.kind ?? "other", node.name),
    facts: [
      ["Time", formatMicros(node.time_us)],
      ["Share", formatPercent(node.time_percent)],
      ["Count", formatNumber(node.count)],
    ],
  };
}

interface Props {
  top: OpNode;
  picked?: OpNode;
  onPick: (node: OpNode) => void;
  describe?: (node: OpNode) => Look;
}

/** Width is time. `top` fills it, under the frames that lead to it. */
export function Flame({ top, picked, onPick, describe = describeOp }: Props) {
  const frames = flameFrames(top, NARROWEST);
  return (
    <div class="flame">
      <div style={{ height: (largest(frames, ({ node }) => node.depth) + 1) * FRAME_HEIGHT }}>
        {frames.map(({ node, left, width }) => (
          <button
            key={node.key}
            type="button"
            class={node.parent && node.depth >= top.depth ? undefined : "above"}
            aria-label={node.name}
            aria-current={node === picked}
            tabIndex={width < NARROWEST_NAMED ? -1 : 0}
            style={{
              top: node.depth * FRAME_HEIGHT,
              left: `${100 * left}%`,
              width: `${100 * width}%`,
              "--color": describe(node).color,
            }}
            onClick={() => onPick(node)}
            {...withTip(() => ({ title: node.name, facts: describe(node).facts }))}
          >
            {width >= NARROWEST_NAMED && <OpName name={node.name} />}
          </button>
        ))}
      </div>
    </div>
  );
}
