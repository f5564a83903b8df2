import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { formatMicros } from "../../lib/format";
import { clamp } from "../../lib/numbers";
import { navigate, param, update } from "../../state/url";
import { IconButton } from "../../widgets/icon";
import { type Box, type GraphNode, layOut } from "./graph-layout";

export const toNode = (node: string) => ({ node, "graph.picked": null });

function toggle(fusion: string): void {
  const open = new Set(param("graph.open").split(",").filter(Boolean));
  if (!open.delete(fusion)) open.add(fusion);
  update({ "graph.open": [...open].join(","), "graph.picked": fusion });
}

function Instruction({ box, longest, picked }: { box: Box; longest: number; picked: string }) {
  const { node, isOpen, ...place } = box;
  const share = node.self_us === null || longest === 0 ? 0 : 0.08 + (0.92 * node.self_us) / longest;
  const classes = ["instruction", isOpen && "open", node.inside && "part", node.parameter !== null && "parameter"];
  return (
    <div class={classes.filter(Boolean).join(" ")} style={{ ...place, "--share": share }} data-name={node.name}>
      <button
        type="button"
        class="face"
        aria-current={node.name === picked}
        title={node.text}
        onClick={() => update({ "graph.picked": node.name })}
        onDblClick={() => navigate(toNode(node.name))}
      >
        <strong>{node.name}</strong>
        {!node.inside && (
          <span>
            {node.self_us !== null && <b>{formatMicros(node.self_us)} </b>}
            {node.fuses ? node.category : node.opcode}
          </span>
        )}
        {!isOpen && (
          <span>
            {node.inside && `${node.opcode} `}
            {node.shape.replace(/\{[^}]*\}/g, "")}
          </span>
        )}
      </button>
      {node.fuses && !node.inside && (
        <IconButton
          icon={isOpen ? "minus" : "plus"}
          label={`${isOpen ? "Close" : "Open"} ${node.name}`}
          onClick={() => toggle(node.name)}
        />
      )}
      {node.hidden > 0 && (
        <button
          type="button"
          class="more"
          title="Go to it, to see its other neighbours"
          onClick={() => navigate(toNode(node.name))}
        >
          {node.hidden} more
        </button>
      )}
    </div>
  );
}

/** `longest` is the time that gets the full colour. */
export function GraphCanvas({ nodes, longest, picked }: { nodes: GraphNode[]; longest: number; picked: string }) {
  const { boxes, edges, width, height } = useMemo(() => layOut(nodes), [nodes]);
  const [zoom, setZoom] = useState(1);
  const scroller = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const box = boxes.find(({ node }) => node.name === picked);
    const view = scroller.current;
    if (!box || !view) return;
    const middle = box.top + Math.min(box.height, view.clientHeight / zoom - 40) / 2;
    view.scrollTo((box.left + box.width / 2) * zoom - view.clientWidth / 2, middle * zoom - view.clientHeight / 2);
  }, [boxes, zoom]);
  const pan = ({ buttons, movementX, movementY }: PointerEvent) =>
    buttons === 1 && scroller.current?.scrollBy(-movementX, -movementY);
  const zoomBy = (factor: number) => setZoom(clamp(zoom * factor, 0.125, 2));
  const drawn = (open: boolean) =>
    boxes
      .filter((box) => box.isOpen === open)
      .map((box) => <Instruction key={box.node.name} box={box} longest={longest} picked={picked} />);
  return (
    <div class="graph-canvas">
      <div class="scroller" ref={scroller} onPointerMove={pan}>
        <div style={{ width: width * zoom, height: height * zoom }}>
          <div style={{ width, height, scale: String(zoom) }}>
            {drawn(true)}
            <svg width={width} height={height} aria-hidden="true">
              <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto">
                <path d="M0 0L8 4L0 8z" />
              </marker>
              {edges.map((path) => (
                <path key={path} d={path} marker-end="url(#arrow)" />
              ))}
            </svg>
            {drawn(false)}
          </div>
        </div>
      </div>
      <div class="zoom">
        <IconButton icon="minus" label="Zoom out" onClick={() => zoomBy(Math.SQRT1_2)} />
        <IconButton icon="plus" label="Zoom in" onClick={() => zoomBy(Math.SQRT2)} />
      </div>
    </div>
  );
}
