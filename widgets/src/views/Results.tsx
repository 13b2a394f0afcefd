import type { Result } from "../protocol";
import { type ResultsView, useQuery, useUi } from "../state/ui";
import { CopyButton, duration, Icon } from "./parts";
import { Plot } from "./running/Plot";

const VIEWS: Record<ResultsView, string> = {
  table: "Table",
  history: "Speed-up",
  roofline: "Roofline",
  sweep: "Heat map",
  ptx: "PTX",
};

export function Results() {
  const ui = useUi();
  const { store } = ui;
  const isCuda = store.view.value.panes.some(({ label }) => label === "CUDA");
  const views = (Object.keys(VIEWS) as ResultsView[]).filter((view) => view !== "ptx" || isCuda);
  const shown = views.find((view) => view === ui.resultsView.value) ?? "table";
  if (store.results.value.length === 0) {
    return (
      <div class="tx-empty">
        {store.benchmarking.value ?? "Benchmark builds the kernel, checks its values and times it."}
      </div>
    );
  }
  return (
    <div class="tx-results" data-view={shown}>
      <div class="tx-result-views">
        {views.map((view) => (
          <button
            key={view}
            type="button"
            class="tx-button tx-quiet"
            aria-pressed={view === shown}
            onClick={() => {
              ui.resultsView.value = view;
            }}
          >
            {VIEWS[view]}
          </button>
        ))}
      </div>
      {shown === "table" ? (
        <Table />
      ) : shown === "ptx" ? (
        <Ptx />
      ) : (
        <Plot key={shown} kind={shown} />
      )}
    </div>
  );
}

const rate = (value: number | null): string =>
  value === null ? "" : Number(value.toPrecision(3)).toLocaleString("en");

function Table() {
  const ui = useUi();
  const results = ui.store.results.value;
  const slowest = Math.max(...results.map(({ median_s }) => median_s ?? 0));
  const rows = results.map((result, index) => (
    <tr
      key={index}
      aria-current={result.key === ui.store.view.value.key || undefined}
      // Selecting a note's text is no request to leave the schedule.
      onClick={() => getSelection()?.type === "Range" || ui.change("restore", { result: index })}
    >
      <td>
        <button type="button" title="Go to this schedule">
          {result.label}
        </button>
      </td>
      <td class="tx-time">
        {result.median_s === null ? (
          "no time"
        ) : (
          <>
            <b>{duration(result.median_s)}</b>
            {result.spread_s !== null && (
              <span class="tx-muted"> ± {duration(result.spread_s)}</span>
            )}
            <span class="tx-bar" style={{ "--share": result.median_s / slowest }} />
          </>
        )}
      </td>
      <td class="tx-rate">{rate(result.gflop_per_s)}</td>
      <td class="tx-rate">{rate(result.gb_per_s)}</td>
      <td>
        <Outcome result={result} />
      </td>
      <td class="tx-muted">{result.resources.join("; ")}</td>
      <td class="tx-muted">{[result.target, result.device].filter(Boolean).join(" · ")}</td>
    </tr>
  ));
  return (
    <table class="tx-table">
      <thead>
        <tr>
          <th>Schedule</th>
          <th>Median time</th>
          <th class="tx-rate">GFLOP/s</th>
          <th class="tx-rate">GB/s</th>
          <th>Check</th>
          <th>Resources</th>
          <th>Target and device</th>
        </tr>
      </thead>
      <tbody>{rows.toReversed()}</tbody>
    </table>
  );
}

function Outcome({ result: { correct, note } }: { result: Result }) {
  if (correct === false) {
    return (
      <>
        <Icon name="error" />
        &nbsp;{note ?? "Wrong values"}
      </>
    );
  }
  return (
    <>
      <span class="tx-actions">
        <Icon name={correct ? "clean" : "hint"} /> {correct ? "Right values" : "Built only."}
      </span>{" "}
      <span class="tx-muted">{note}</span>
    </>
  );
}

function Ptx() {
  const { answer, error, stale } = useQuery("ptx", {});
  if (answer === undefined || stale) {
    return <div class="tx-empty">{(!stale && error) || "Compiling…"}</div>;
  }
  return (
    <div class="tx-script">
      <pre>{answer}</pre>
      <CopyButton text={() => answer} />
    </div>
  );
}
