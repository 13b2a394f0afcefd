import { useUi } from "../state/ui";
import { duration, Icon } from "./parts";

export function Results() {
  const { store } = useUi();
  const results = store.results.value;
  if (results.length === 0) {
    return (
      <div class="tx-empty">
        {store.benchmarking.value ?? "Benchmark builds the kernel, checks its values and times it."}
      </div>
    );
  }
  const slowest = Math.max(...results.map(({ median_s }) => median_s ?? 0));
  const rows = results.map((result, index) => (
    <tr key={index} aria-current={result.key === store.view.value.key || undefined}>
      <td>{result.label}</td>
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
      <td>
        <Icon name={result.correct ? "clean" : "error"} />
        &nbsp;{result.correct && "Right\u00a0values "}
        <span class={result.correct ? "tx-muted" : undefined}>
          {result.note ?? (result.correct ? "" : "Wrong values")}
        </span>
      </td>
      <td class="tx-muted">{[result.target, result.device].filter(Boolean).join(" · ")}</td>
    </tr>
  ));
  return (
    <table class="tx-table">
      <thead>
        <tr>
          <th>Schedule</th>
          <th>Median time</th>
          <th>Check</th>
          <th>Target and device</th>
        </tr>
      </thead>
      <tbody>{rows.toReversed()}</tbody>
    </table>
  );
}
