// A figure that matplotlib drew. A click on a result's mark restores its schedule.

import { useEffect, useRef, useState } from "preact/hooks";
import type { PlotKind } from "../../protocol";
import { messageOf } from "../../state/connection";
import { useUi } from "../../state/ui";

const MARK = "result-";

export function Plot({ kind }: { kind: PlotKind }) {
  const ui = useUi();
  const { store } = ui;
  const [results, target] = [store.results.value, store.target.value];
  const busy = store.benchmarking.value !== null;
  const hasCeilings = store.ceilings.value.includes(target);
  const isTimed = results.some((result) => result.target === target && result.median_s !== null);
  const [drawn, setDrawn] = useState<{ wanted?: string; svg?: string; error?: string }>({});
  const wanted = JSON.stringify([results.length, target, hasCeilings]);
  const drawing = useRef(false);
  const measuredFor = useRef<string>(undefined);
  const holder = useRef<HTMLDivElement>(null);

  // One figure at a time, as a sweep's results can come faster than they are drawn.
  useEffect(() => {
    if (drawing.current || drawn.wanted === wanted) return;
    drawing.current = true;
    const done = (outcome: object) => {
      drawing.current = false;
      setDrawn({ wanted, ...outcome });
    };
    store.ask("plot", { kind }).then(
      (svg) => done({ svg }),
      (error) => done({ error: messageOf(error) }),
    );
  }, [wanted, drawn]);

  useEffect(() => {
    if (kind !== "roofline" || hasCeilings || busy || !isTimed) return;
    if (measuredFor.current !== target) void ui.change("ceilings", {});
    measuredFor.current = target;
  }, [target, hasCeilings, busy, isTimed]);

  const current = store.view.value.key;
  useEffect(() => {
    for (const mark of holder.current?.querySelectorAll(`[id^="${MARK}"]`) ?? []) {
      const number = Number(mark.id.slice(MARK.length));
      const result = results[number];
      const title = document.createElementNS("http://www.w3.org/2000/svg", "title");
      title.textContent = [result?.label, result?.note].filter(Boolean).join(": ");
      mark.querySelector("title")?.remove();
      mark.prepend(title);
      mark.toggleAttribute("data-current", result?.key === current);
      (mark as SVGElement).onclick = () => ui.change("restore", { result: number });
    }
  }, [drawn.svg, current]);

  if (!drawn.svg) {
    return <div class="tx-empty">{store.benchmarking.value ?? drawn.error ?? "Drawing…"}</div>;
  }
  return <div ref={holder} class="tx-plot" dangerouslySetInnerHTML={{ __html: drawn.svg }} />;
}
