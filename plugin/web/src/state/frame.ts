// A notebook's proxy makes its page our origin too, but its address is not ours to change.
const isTab = window.frameElement && location.pathname.includes("/data/plugin/");

/** The window that owns the address bar and the theme: TensorBoard's when we are its tab, else our own. */
export const outer: Window = isTab ? window.parent : window;
