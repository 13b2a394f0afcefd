// The current schedule and another branch, side by side, with what only one of them has marked.

import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { focus } from "../interaction/focus";
import type { Code, View } from "../protocol";
import { type Row, rowsOf } from "../state/rows";
import { useQuery, useUi } from "../state/ui";
import { CodeLines } from "./CodeLines";
import { labelOf, StillNests } from "./Nest";
import { duration, Figures, IconButton } from "./parts";
import { titleOf } from "./Variants";

export function Compare({ id }: { id: string }) {
  const ui = useUi();
  const element = useRef<HTMLDivElement>(null);
  const [showing, setShowing] = useState("nest");
  const { answer, error, stale } = useQuery("compare", { branch: id });
  const current = ui.store.view.value;
  const branch = ui.store.history.value.branches.find((one) => one.id === id);
  const close = () => {
    ui.compared.value = null;
  };
  useLayoutEffect(() => focus(element.current), []);
  return (
    <div
      class="tx-compare"
      role="dialog"
      aria-label="Comparison"
      aria-busy={stale}
      tabIndex={-1}
      ref={element}
    >
      <div class="tx-heading">
        <select
          aria-label="What to compare"
          value={showing}
          onChange={(event) => setShowing(event.currentTarget.value)}
        >
          <option value="nest">Compare loop nests</option>
          <option value="code">Compare lowered TIR</option>
        </select>
        {answer && <Figures figures={answer.figures} />}
        <span class="tx-spacer" />
        <IconButton icon="close" label="Close the comparison" onClick={close} />
      </div>
      {answer ? (
        <>
          <Side title="Current" view={current} other={answer.view} showing={showing} />
          <Side
            title={branch ? titleOf(branch) : "Other"}
            view={answer.view}
            other={current}
            showing={showing}
          />
        </>
      ) : (
        <div class="tx-empty">{error ?? "Lowering…"}</div>
      )}
    </div>
  );
}

function against(code: Code, other: Code): Code {
  const own = ({ lines }: Code) => lines.filter(({ change }) => change !== "removed");
  const theirs = new Set(own(other).map(({ text }) => text.trim()));
  const lines = own(code).map(({ text }) =>
    theirs.has(text.trim()) ? { text } : { text, change: "added" as const },
  );
  return { ...code, lines };
}

const signatureOf = ({ node, parent }: Row) => `${labelOf(node)} in ${parent?.node.name}`;

function Side({
  title,
  view,
  other,
  showing,
}: {
  title: string;
  view: View;
  other: View;
  showing: string;
}) {
  const results = useUi().store.results.value;
  const time = results.findLast(({ key, median_s }) => key === view.key && median_s)?.median_s;
  const theirs = new Set(other.nests.flatMap(rowsOf).map(signatureOf));
  const code = useMemo(() => against(view.code, other.code), [view, other]);
  return (
    <div class="tx-pane" role="group" aria-label={title}>
      <div class="tx-side-title">
        <b>{title}</b> <span class="tx-muted">{time ? duration(time) : "not timed"}</span>
      </div>
      {showing === "code" ? (
        <CodeLines code={code} label={`Code of ${title}`} />
      ) : (
        <div class="tx-scroll">
          <StillNests nests={view.nests} marked={(row) => !theirs.has(signatureOf(row))} />
        </div>
      )}
    </div>
  );
}
