import type { AnchorHTMLAttributes } from "preact";
import { href, navigate, type Patch } from "../state/url";

interface Props extends AnchorHTMLAttributes<HTMLAnchorElement> {
  to: Patch;
  /** For a click that must do more than change the address. */
  go?: (to: Patch) => void;
}

/** A real link, which can be copied or opened in a new tab, to another state of the page. */
export function Link({ to, go = navigate, ...rest }: Props) {
  const follow = (event: MouseEvent) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  };
  // The rest of the state may have moved on since this link was drawn.
  const refresh = (event: { currentTarget: HTMLAnchorElement }) => {
    event.currentTarget.href = href(to);
  };
  return <a {...rest} href={href(to)} onClick={follow} onPointerDown={refresh} onFocus={refresh} />;
}
