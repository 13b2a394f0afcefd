// A loop nest as a flat list of rows, which is how it is drawn and how the keyboard walks it.

import type { Nest, NestNode, Origin, Subject } from "../protocol";

export interface Row {
  node: NestNode;
  subject: Subject;
  depth: number;
  parent: Row | null;
}

export const keyOf = (subject: Subject): string =>
  "loop" in subject ? `loop:${subject.loop}` : `stage:${subject.stage}`;

const flattened = new WeakMap<NestNode, Row[]>();

export function rowsOf({ root }: Nest): Row[] {
  const known = flattened.get(root);
  if (known) return known;
  const rows: Row[] = [];
  const visit = (node: NestNode, parent: Row | null) => {
    const subject = node.type === "loop" ? { loop: node.id } : { stage: node.id };
    const row = { node, subject, parent, depth: parent ? parent.depth + 1 : 0 };
    rows.push(row);
    for (const child of node.children) visit(child, row);
  };
  visit(root, null);
  flattened.set(root, rows);
  return rows;
}

const descendsFrom = (origin: Origin, name: string): boolean =>
  origin.parents.some((parent) => parent.name === name || descendsFrom(parent, name));

/** The row that carries on for a loop that was split or fused away, or whose step was undone. */
export function heirOf(gone: NestNode, rows: Iterable<Row>): Row | undefined {
  if (gone.type !== "loop") return undefined;
  return [...rows].find(
    ({ node }) =>
      node.type === "loop" &&
      node.stage === gone.stage &&
      (descendsFrom(node.origin, gone.name) || descendsFrom(gone.origin, node.name)),
  );
}
