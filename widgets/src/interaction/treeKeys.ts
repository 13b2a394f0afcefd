// The keyboard in the loop nest, after the ARIA tree pattern.

import type { Row } from "../state/rows";
import type { Ui } from "../state/ui";
import { moveTo } from "./drag";
import { focus } from "./focus";

const PAGE_ROWS = 10;

export function onTreeKey(ui: Ui, event: KeyboardEvent) {
  const items = [...(event.currentTarget as Element).querySelectorAll('[role="treeitem"]')];
  const rows = [...ui.store.rows.value.values()];
  const at = items.indexOf(event.target as Element);
  const row = rows[at];
  if (!row || event.ctrlKey || event.metaKey) return;
  const isInnerLoop = (other: Row) => other.parent === row && other.node.type === "loop";

  if (event.altKey) {
    const neighbour = { ArrowUp: row.parent, ArrowDown: rows.findLast(isInnerLoop) }[event.key];
    if (row.node.type !== "loop" || neighbour?.node.type !== "loop") return;
    ui.select(row.subject);
    moveTo(ui, row.subject, neighbour.node.id);
  } else if (["Enter", " ", "ContextMenu"].includes(event.key)) {
    ui.openMenu(row.subject);
  } else {
    const next = {
      ArrowUp: rows[at - 1] ?? row,
      ArrowDown: rows[at + 1] ?? row,
      ArrowLeft: row.parent ?? row,
      ArrowRight: rows.find((other) => other.parent === row) ?? row,
      PageUp: rows[Math.max(at - PAGE_ROWS, 0)],
      PageDown: rows[Math.min(at + PAGE_ROWS, rows.length - 1)],
      Home: rows[0],
      End: rows.at(-1),
    }[event.key];
    if (!next) return;
    ui.select(next.subject);
    focus(items[rows.indexOf(next)]);
  }
  event.preventDefault();
}
