// Keeps the keyboard inside the widget, and away from JupyterLab's shortcuts.

import type { Ui } from "../state/ui";

export const rootOf = (element: Element): HTMLElement =>
  element.closest(".tvm-explorer") as HTMLElement;

export const isTyping = (event: Event): boolean => event.target instanceof HTMLInputElement;

/** Scrolls one pane, and never the notebook around it, as `scrollIntoView` would. */
export function reveal(element: Element | null | undefined, sideways = false) {
  const pane = element?.closest(".tx-scroll");
  if (!element || !pane) return;
  const inner = element.getBoundingClientRect();
  const { top, left } = pane.getBoundingClientRect();
  const shift = (before: number, beyond: number) => Math.min(before, Math.max(beyond, 0));
  pane.scrollTop += shift(inner.top - top, inner.bottom - top - pane.clientHeight);
  if (sideways) pane.scrollLeft += shift(inner.left - left, inner.right - left - pane.clientWidth);
}

export function focus(element: Element | null | undefined, sideways = false) {
  if (!(element instanceof HTMLElement || element instanceof SVGElement)) return;
  element.focus({ preventScroll: true });
  reveal(element, sideways);
}

const STRIDES: Record<string, number> = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

/** Arrow keys, Home and End move among the items of the element that handles the event. */
export function rove(event: KeyboardEvent, selector: string) {
  const items = [...(event.currentTarget as Element).querySelectorAll(selector)];
  const at = items.indexOf(event.target as Element);
  const stride = STRIDES[event.key];
  const next = stride ? at + stride : { Home: 0, End: items.length - 1 }[event.key];
  if (at < 0 || next === undefined) return;
  event.preventDefault();
  focus(items[next], true);
}

const cursorOf = (root: HTMLElement) =>
  root.querySelector<HTMLElement>('[role="treeitem"][tabindex="0"]');

/** Removing the focused element makes the browser lay out a half-drawn page, so step aside first. */
export function parkFocusForAFrame(root: HTMLElement) {
  root.focus({ preventScroll: true });
  requestAnimationFrame(() => {
    if (document.activeElement === root) cursorOf(root)?.focus({ preventScroll: true });
  });
}

/** When a repaint removes the focused element, the next key would go to the notebook instead. */
export function holdFocus(root: HTMLElement): () => void {
  let holder: HTMLElement | null = null;
  const track = ({ target }: Event) => {
    holder = root.contains(target as Node) ? (target as HTMLElement) : null;
  };
  const observer = new MutationObserver(() => {
    if (!holder || document.activeElement !== document.body) return;
    (holder.isConnected ? holder : cursorOf(root))?.focus({ preventScroll: true });
    if (document.activeElement === document.body) root.focus({ preventScroll: true });
  });
  observer.observe(root, { childList: true, subtree: true });
  document.addEventListener("focusin", track, true);
  document.addEventListener("pointerdown", track, true);
  return () => {
    observer.disconnect();
    document.removeEventListener("focusin", track, true);
    document.removeEventListener("pointerdown", track, true);
  };
}

/** The keys that work anywhere in the widget. No other key leaves it, but for saving. */
export function onWidgetKey(ui: Ui, event: KeyboardEvent) {
  event.stopPropagation();
  const command = event.ctrlKey || event.metaKey ? event.key.toLowerCase() : null;
  if (command === "s") {
    event.preventDefault();
    const outside = (event.currentTarget as Element).parentElement;
    outside?.dispatchEvent(new KeyboardEvent("keydown", event));
  } else if ((command === "z" || command === "y") && !isTyping(event)) {
    event.preventDefault();
    ui.travel(command === "y" || event.shiftKey ? "redo" : "undo");
  } else if (event.key === "Escape" && !event.defaultPrevented) {
    const open = [ui.drag, ui.menu, ui.notice, ui.compared, ui.tab].find((one) => one.value);
    if (open === ui.menu) ui.closeMenu();
    else if (open) open.value = null;
  }
}
