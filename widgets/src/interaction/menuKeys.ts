// The keyboard in a menu: up and down between groups, left and right inside one.

import { focus, isTyping } from "./focus";

const ITEMS = '[role="menuitem"], input';

export function onMenuKey(event: KeyboardEvent) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const menu = event.currentTarget as Element;
  const target = event.target as Element;
  const groups = [...menu.querySelectorAll('[role="group"]')].filter((one) =>
    one.querySelector(ITEMS),
  );
  const items = [...menu.querySelectorAll(ITEMS)];
  const group = groups.findIndex((one) => one.contains(target));
  const item = items.indexOf(target);
  const enter = (next: Element | undefined) => focus(next?.querySelector(ITEMS));
  const around = (list: Element[], at: number, by: number) =>
    list.at(at < 0 ? Math.min(by, 0) : (at + by) % list.length);
  const editing = isTyping(event) && (target as HTMLInputElement).value !== "";

  if (event.key === "ArrowDown") enter(around(groups, group, 1));
  else if (event.key === "ArrowUp") enter(around(groups, group, -1));
  else if (event.key === "Tab") focus(around(items, item, event.shiftKey ? -1 : 1));
  else if (editing) return;
  else if (event.key === "ArrowRight") focus(around(items, item, 1));
  else if (event.key === "ArrowLeft") focus(around(items, item, -1));
  else if (event.key === "Home") focus(items[0]);
  else if (event.key === "End") focus(items.at(-1));
  else if (isTyping(event)) return;
  else if (/^\d$/.test(event.key)) {
    // The digit itself lands in the field, since the key is not prevented.
    focus(groups[group]?.querySelector("input") ?? menu.querySelector("input"));
    return;
  } else if (/^\p{L}$/u.test(event.key)) {
    const later = [...groups.slice(group + 1), ...groups];
    enter(later.find((one) => one.ariaLabel?.toLowerCase().startsWith(event.key.toLowerCase())));
  } else if (event.key !== " " || target !== menu) return;
  event.preventDefault();
}
