// What ties the panes together: the loops and stages that a row, a line or a problem is about.

import type { CodeLine, Problem, Severity, Subject } from "../protocol";
import { keyOf, type Row } from "./rows";

export interface Links {
  loops?: string[];
  stages?: string[];
}

export const linksOf = (subject: Subject): Links =>
  "loop" in subject ? { loops: [subject.loop] } : { stages: [subject.stage] };

/** Stages first, outermost loop last: the most telling subject leads. */
export const subjectsOf = ({ loops = [], stages = [] }: Links): Subject[] => [
  ...stages.map((stage) => ({ stage })),
  ...loops.toReversed().map((loop) => ({ loop })),
];

export const includes = (links: Links | null, subject: Subject): boolean =>
  Boolean(
    "loop" in subject
      ? links?.loops?.includes(subject.loop)
      : links?.stages?.includes(subject.stage),
  );

/** A statement uses nearly every loop around it, so its stage says more than its loops do. */
export function touches(line: CodeLine, links: Links | null): boolean {
  const kind = links?.stages?.length ? "stages" : "loops";
  return Boolean(line[kind]?.some((id) => links?.[kind]?.includes(id)));
}

export const SEVERITIES: Severity[] = ["error", "warning", "hint"];

export const worst = (problems: Problem[] = []): Severity | undefined =>
  SEVERITIES.find((severity) => problems.some((problem) => problem.severity === severity));

function append<Key>(groups: Map<Key, Problem[]>, key: Key, problem: Problem) {
  groups.set(key, [...(groups.get(key) ?? []), problem]);
}

/** For each row, the problems that name it, and those written out under it (null: no row). */
export function marksOf(problems: Problem[], rows: Map<string, Row>) {
  const named = new Map<string, Problem[]>();
  const written = new Map<string | null, Problem[]>();
  for (const problem of problems) {
    const keys = subjectsOf(problem).map(keyOf);
    for (const key of keys) append(named, key, problem);
    append(written, keys.find((key) => rows.has(key)) ?? null, problem);
  }
  return { named, written };
}

/** The problems on each line: on the statements of their stages, and where their loops open. */
export function problemsByLine(lines: CodeLine[], problems: Problem[]): Map<number, Problem[]> {
  const byLine = new Map<number, Problem[]>();
  if (problems.length === 0) return byLine;
  const opened = new Set<string>();
  lines.forEach((line, index) => {
    if (line.change === "removed" || !(line.loops || line.stages)) return;
    const opens = line.loops?.filter((loop) => !opened.has(loop)) ?? [];
    for (const loop of opens) opened.add(loop);
    for (const problem of problems) {
      if (
        line.stages?.some((stage) => problem.stages.includes(stage)) ||
        opens.some((loop) => problem.loops.includes(loop))
      ) {
        append(byLine, index, problem);
      }
    }
  });
  return byLine;
}
