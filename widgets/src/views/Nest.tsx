// How a nest looks, whether it is the live one, a preview or one side of a comparison.

import type { ComponentChildren } from "preact";
import type { Gauge, LoopNode, Nest, NestNode, StageNode } from "../protocol";
import { keyOf, type Row, rowsOf } from "../state/rows";
import { memo } from "./memo";
import { Icon, meaningOf } from "./parts";

/** A grid's limit, 2147483647×65535×65535, would crowd out the rest; the tooltip has it. */
const LONGEST_LIMIT = 9;

/** Splitting a kernel's outer loop must not rebuild the kernel, so it is known by its last row. */
export const nestKey = (nest: Nest): string => rowsOf(nest).at(-1)?.node.id ?? nest.title;

export function Kernel({ nest, children }: { nest: Nest; children: ComponentChildren }) {
  return (
    <div
      class="tx-kernel"
      role="group"
      aria-label={nest.title}
      style={{ "--rows": rowsOf(nest).length }}
    >
      <div class="tx-kernel-heading">
        <b>{nest.title}</b>
        {nest.gauges.map((gauge) => (
          <GaugeBar key={gauge.label} gauge={gauge} />
        ))}
      </div>
      {children}
    </div>
  );
}

function GaugeBar({ gauge: { label, text, limit, share } }: { gauge: Gauge }) {
  const over = share !== null && share > 1;
  return (
    <span
      class="tx-gauge"
      data-over={over || undefined}
      title={limit === null ? undefined : `${label}: ${text}; the target allows ${limit}`}
    >
      {over && <Icon name="error" />}
      <span class="tx-muted">{label}</span> {text}
      {limit !== null && limit.length <= LONGEST_LIMIT && <span class="tx-muted"> / {limit}</span>}
      {share !== null && <span class="tx-bar" style={{ "--share": Math.min(share, 1) }} />}
    </span>
  );
}

export function RowText({ node }: { node: NestNode }) {
  return node.type === "loop" ? <LoopText loop={node} /> : <StageText stage={node} />;
}

const kindOf = (loop: LoopNode) => loop.thread ?? (loop.kind === "serial" ? null : loop.kind);

/** What a screen reader says. A loop's label starts with its name. */
export function labelOf(node: NestNode): string {
  const parts =
    node.type === "loop"
      ? [`${node.name} ${node.extent}`, node.role, kindOf(node), node.domain, ...node.annotations]
      : [`stage ${node.name}`, node.scope];
  return parts.filter(Boolean).join(", ");
}

function LoopText({ loop }: { loop: LoopNode }) {
  const kind = kindOf(loop);
  return (
    <>
      <span class="tx-name">{loop.name}</span> <span class="tx-extent">{loop.extent}</span>{" "}
      {loop.role !== "spatial" && (
        <span class="tx-tag" data-meaning="reduce">
          {loop.role}
        </span>
      )}{" "}
      {kind && (
        <span class="tx-tag" data-meaning={meaningOf(kind)}>
          {kind}
        </span>
      )}{" "}
      {loop.annotations.map((annotation) => (
        <span key={annotation} class="tx-tag">
          {annotation}
        </span>
      ))}{" "}
      {loop.domain && (
        <span class="tx-aside" title={loop.domain}>
          {loop.domain}
        </span>
      )}
    </>
  );
}

function StageText({ stage }: { stage: StageNode }) {
  const domains = stage.domains.map(({ axis, domain }) => `${axis} ∈ ${domain}`);
  return (
    <>
      <Icon name="stage" />
      <b class="tx-name">{stage.name}</b>{" "}
      {stage.scope !== "global" && (
        <span class="tx-tag" data-meaning="scope">
          {stage.scope}
        </span>
      )}{" "}
      <span class="tx-aside" title={[stage.body, ...domains].join("\n")}>
        {domains.join(", ") || stage.body}
      </span>
    </>
  );
}

/** Nests that can only be looked at. `marked` picks the rows that get the change bar. */
export function StillNests({ nests, marked }: { nests: Nest[]; marked: (row: Row) => boolean }) {
  return (
    <>
      {nests.map((nest) => (
        <StillKernel key={nestKey(nest)} nest={nest} marked={marked} />
      ))}
    </>
  );
}

const StillKernel = memo(function StillKernel({
  nest,
  marked,
}: {
  nest: Nest;
  marked: (row: Row) => boolean;
}) {
  return (
    <Kernel nest={nest}>
      {rowsOf(nest).map((row) => (
        <div
          key={keyOf(row.subject)}
          class="tx-row"
          style={{ "--depth": row.depth }}
          data-changed={marked(row) || undefined}
        >
          <RowText node={row.node} />
        </div>
      ))}
    </Kernel>
  );
});
