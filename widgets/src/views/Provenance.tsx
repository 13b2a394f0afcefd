// Under the nest: the splits and fuses that made the selected loop, or what a stage computes.

import { useComputed } from "@preact/signals";
import type { Origin } from "../protocol";
import { useUi } from "../state/ui";

export function Provenance() {
  const ui = useUi();
  const node = useComputed(() => ui.selectedRow.value?.node).value;
  if (!node) return null;
  return (
    <div class="tx-provenance" role="group" aria-label={`Origin of ${node.name}`}>
      {node.type === "loop" ? (
        <>
          <div class="tx-origin">
            <span class="tx-muted tx-caption">Origin</span>
            <OriginTree origin={node.origin} />
          </div>
          {node.domain && <div>covers {node.domain}</div>}
        </>
      ) : (
        <>
          <div>{node.body}</div>
          {node.domains.map(({ axis, domain }) => (
            <div key={axis} class="tx-muted">
              {axis} ∈ {domain}
            </div>
          ))}
        </>
      )}
    </div>
  );
}

/** Read left to right: the original axes, then each step, then the loop. */
function OriginTree({ origin }: { origin: Origin }) {
  return (
    <div class="tx-origin">
      {origin.parents.length > 0 && (
        <>
          <div class="tx-parents">
            {origin.parents.map((parent) => (
              <OriginTree key={parent.name} origin={parent} />
            ))}
          </div>
          <span class="tx-made-by">{origin.made_by}</span>
        </>
      )}
      <span class="tx-axis">
        {origin.name} <span class="tx-extent">{origin.extent}</span>
      </span>
    </div>
  );
}
