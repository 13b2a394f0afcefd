// The toolbar's buttons for long jobs. While one runs, its progress and Cancel stand in their place.

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useQuery, useUi } from "../../state/ui";
import { Icon, Prompt } from "../parts";

type Sizes = Record<string, number>;
type Asking = "benchmark" | "sweep" | "tune";

const TITLES = { benchmark: "Sizes to benchmark", sweep: "Factors to sweep", tune: "Time to tune" };

export function Jobs() {
  const ui = useUi();
  const [asking, setAsking] = useState<Asking | null>(null);
  const [lastSizes, setLastSizes] = useState<Sizes>({});
  const [lastRanges, setLastRanges] = useState<Record<string, string>>({});
  const [progress, names] = [ui.store.benchmarking.value, ui.store.sizes.value];

  const failure = ui.store.failure.value;
  useEffect(() => {
    if (failure) ui.notice.value = failure;
  }, [failure]);

  const start = async (job: Asking, fields: FormData) => {
    const sizes = Object.fromEntries(
      names.map((name) => [name, Number(fields.get(`size ${name}`))]),
    );
    const ranges = typedRanges(fields);
    const seconds = Number(fields.get("seconds"));
    setLastSizes(sizes);
    if (job === "sweep") setLastRanges(ranges);
    const started = await (job === "sweep"
      ? ui.change(job, { ranges, sizes })
      : job === "tune"
        ? ui.change(job, { seconds, sizes })
        : ui.change(job, { sizes }));
    if (!started) return;
    setAsking(null);
    ui.resultsView.value = job === "sweep" ? "sweep" : "table";
    ui.tab.value = "Results";
  };
  const benchmark = () => {
    if (progress !== null) void ui.change("cancel", {});
    else if (names.length > 0) setAsking("benchmark");
    else void start("benchmark", new FormData());
  };

  return (
    <span class="tx-anchor tx-benchmark">
      {progress !== null ? (
        <span class="tx-muted tx-progress" role="status" title={progress}>
          <Icon name="checking" /> {progress}
        </span>
      ) : (
        <span class="tx-searches">
          <Quiet
            help="Replace the steps with dlight's"
            onClick={() => ui.change("auto_schedule", {})}
          >
            Auto-schedule
          </Quiet>
          <Quiet help="Time ranges of split factors" onClick={() => setAsking("sweep")}>
            Sweep
          </Quiet>
          <Quiet
            help="Search for a faster schedule with MetaSchedule"
            onClick={() => setAsking("tune")}
          >
            Tune
          </Quiet>
        </span>
      )}
      <button type="button" class="tx-button" onClick={benchmark}>
        {progress === null ? "Benchmark" : "Cancel"}
      </button>
      {asking && (
        <Prompt
          key={asking}
          label={TITLES[asking]}
          onClose={() => setAsking(null)}
          onSubmit={(fields) => start(asking, fields)}
        >
          {asking === "sweep" && <Ranges last={lastRanges} />}
          {asking === "tune" && (
            <label>
              Seconds
              <input name="seconds" type="number" min={1} defaultValue={60} required />
            </label>
          )}
          {names.map((name) => (
            <label key={name}>
              {name}
              <input
                name={`size ${name}`}
                type="number"
                step="any"
                defaultValue={lastSizes[name] ?? 1024}
                required
              />
            </label>
          ))}
          <button type="submit" class="tx-button tx-primary">
            Run
          </button>
        </Prompt>
      )}
    </span>
  );
}

function Quiet(props: { help: string; onClick: () => void; children: ComponentChildren }) {
  return (
    <button type="button" class="tx-button tx-quiet" title={props.help} onClick={props.onClick}>
      {props.children}
    </button>
  );
}

function typedRanges(fields: FormData): Record<string, string> {
  const typed = [...fields].filter(
    ([key, text]) => key.startsWith("factor ") && String(text).trim(),
  );
  return Object.fromEntries(
    typed.map(([key, text]) => [key.slice("factor ".length), String(text)]),
  );
}

function Ranges({ last }: { last: Record<string, string> }) {
  const { answer, error } = useQuery("factors", {});
  const factors = Object.entries(answer ?? {});
  if (factors.length === 0) {
    const none = answer ? "There is no factor to sweep; split a loop first." : "Reading the steps…";
    return <span class="tx-prompt-text">{error ?? none}</span>;
  }
  return (
    <>
      <span class="tx-prompt-text tx-muted">
        Values for a loop's extent: 4, 8, 12 or, doubling, 4..64. A blank one stays as it is.
      </span>
      <div class="tx-ranges">
        {factors.map(([name, value]) => (
          <label key={name} title={name}>
            <span>{name}</span>
            <input name={`factor ${name}`} placeholder={String(value)} defaultValue={last[name]} />
          </label>
        ))}
      </div>
    </>
  );
}
