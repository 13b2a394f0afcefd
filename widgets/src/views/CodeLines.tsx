// Draws only the lines in sight, so that an unrolled kernel costs no more than a short one.

import { useSignalEffect } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Code, CodeLine, Problem } from "../protocol";
import { problemsByLine, touches, worst } from "../state/links";
import { useUi } from "../state/ui";
import { highlight } from "./highlight";
import { memo } from "./memo";
import { Icon, useSize } from "./parts";

const LINE_PX = 17;
/** Lines are drawn in batches of this many, with one batch to spare on each side. */
const BATCH = 8;
const RULER_TICKS = 100;

export function CodeLines(props: { code: Code; label: string; problems?: Problem[] }) {
  const ui = useUi();
  const { lines, language } = props.code;
  const [pane, room] = useSize<HTMLDivElement>();
  const [batch, setBatch] = useState(0);
  const follow = () => setBatch(Math.floor((pane.current?.scrollTop ?? 0) / LINE_PX / BATCH));
  // A notebook that hides a cell resets its scroll position without an event.
  useLayoutEffect(() => {
    if (room.height > 0) setBatch(Math.floor((pane.current?.scrollTop ?? 0) / LINE_PX / BATCH));
  }, [room, pane]);

  const count = Math.ceil(room.height / LINE_PX) + 3 * BATCH;
  const first = Math.max(0, Math.min((batch - 1) * BATCH, lines.length - count));
  const columns = useMemo(
    () => lines.reduce((most, { text }) => Math.max(most, text.length), 0),
    [lines],
  );
  const problems = useMemo(
    () => problemsByLine(lines, props.problems ?? []),
    [lines, props.problems],
  );
  const [hovered, selected] = [ui.hovered.value, ui.selectedLinks.value];

  const latest = useRef(lines);
  latest.current = lines;
  useSignalEffect(() => {
    const [links, element] = [ui.revealed.value, pane.current];
    if (!links || !element) return;
    const top = Math.ceil(element.scrollTop / LINE_PX);
    const inSight = latest.current.slice(top, top + Math.floor(element.clientHeight / LINE_PX));
    if (inSight.some((line) => touches(line, links))) return;
    const index = latest.current.findIndex((line) => touches(line, links));
    if (index >= 0) element.scrollTop = (index - 3) * LINE_PX;
  });

  const ticks = useMemo(() => {
    const byPercent = new Map<number, string>();
    lines.forEach((line, index) => {
      const kind = worst(problems.get(index)) ?? line.change;
      if (kind) byPercent.set(Math.floor((index / lines.length) * RULER_TICKS), kind);
    });
    return [...byPercent].map(([percent, kind]) => (
      <i key={percent} data-tick={kind} style={{ top: `${percent}%` }} />
    ));
  }, [lines, problems]);

  // Known by their text, lines that a step only moved keep their elements.
  const seen = new Map<string, number>();
  const keyFor = (line: CodeLine) => {
    const text = line.text.trimStart();
    seen.set(text, (seen.get(text) ?? 0) + 1);
    return `${seen.get(text)} ${text}`;
  };

  return (
    <div class="tx-lines">
      <div
        class="tx-scroll"
        ref={pane}
        role="region"
        aria-label={props.label}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
        tabIndex={0}
        onScroll={follow}
      >
        <div
          style={{
            height: `${lines.length * LINE_PX}px`,
            paddingTop: `${first * LINE_PX}px`,
            minWidth: `${columns + 5}ch`,
          }}
        >
          {lines.slice(first, first + count).map((line, offset) => (
            <Line
              key={keyFor(line)}
              line={line}
              language={language}
              lit={hovered === line || touches(line, hovered)}
              selected={touches(line, selected)}
              problems={problems.get(first + offset)}
            />
          ))}
        </div>
      </div>
      {lines.length * LINE_PX > room.height && <div class="tx-ruler">{ticks}</div>}
    </div>
  );
}

const Line = memo(function Line(props: {
  line: CodeLine;
  language: Code["language"];
  lit: boolean;
  selected: boolean;
  problems: Problem[] | undefined;
}) {
  const ui = useUi();
  const { line, language, problems } = props;
  const severity = worst(problems);
  const indent = line.text.length - line.text.trimStart().length;
  const text = line.text.slice(indent);
  const pieces = useMemo(() => highlight(text, language), [text, language]);
  const select = { onClick: () => ui.selectLinked(line) };
  return (
    <div
      class="tx-line"
      data-change={line.change}
      data-severity={severity}
      data-lit={props.lit || undefined}
      data-selected={props.selected || undefined}
      title={problems?.map(({ message }) => message).join("\n")}
      {...((line.loops?.length || line.stages?.length) && { ...ui.hover(line), ...select })}
    >
      <span class="tx-gutter">{severity && <Icon name={severity} />}</span>
      <span class={language === "python" ? "tx-indent" : undefined}>
        {line.text.slice(0, indent)}
      </span>
      <span class="tx-text">{pieces}</span>
    </div>
  );
});
