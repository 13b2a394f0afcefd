// The rest of the history's tree: branches left behind, and variants that were given a name.

import type { Branch } from "../protocol";
import { useUi } from "../state/ui";
import { plural } from "./parts";

export const titleOf = (branch: Branch): string => branch.name ?? "Unnamed branch";

function pathOf({ shared, labels }: Branch): string {
  const trunk = shared === 0 ? "Start" : `${plural(shared, "step")} in common`;
  return [trunk, ...labels].join(" › ");
}

export function Variants() {
  const ui = useUi();
  const { branches } = ui.store.history.value;
  const name = async (event: SubmitEvent) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    if (await ui.change("name", { name: String(new FormData(form).get("variant")) })) form.reset();
  };
  const compare = ({ id }: Branch) => {
    ui.compared.value = id;
  };
  return (
    <div class="tx-variants">
      <form onSubmit={name}>
        <input
          name="variant"
          aria-label="Name for this schedule"
          placeholder="Name this schedule"
          required
        />
        <button type="submit" class="tx-button">
          Keep as a variant
        </button>
        <span class="tx-aside">A step taken after going back starts a branch; none is lost.</span>
      </form>
      <table class="tx-table">
        <tbody>
          {branches.map((branch) => (
            <tr key={branch.id}>
              <th class={branch.name === null ? "tx-muted" : "tx-variant-name"}>
                {titleOf(branch)}
              </th>
              <td class="tx-path">{pathOf(branch)}</td>
              <td class="tx-actions">
                <button
                  type="button"
                  class="tx-button"
                  onClick={() => ui.change("checkout", { branch: branch.id })}
                >
                  Switch to
                </button>{" "}
                <button type="button" class="tx-button" onClick={() => compare(branch)}>
                  Compare
                </button>
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
