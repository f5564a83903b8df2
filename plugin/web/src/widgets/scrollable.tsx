import type { ComponentChildren } from "preact";

/** Text that may overflow. It takes the focus, so that the keyboard can scroll it. */
export function Scrollable(props: { label?: string; class?: string; children: ComponentChildren }) {
  const Tag = props.label ? "section" : "div";
  return (
    <Tag class={props.class} aria-label={props.label} tabIndex={0}>
      {props.children}
    </Tag>
  );
}
