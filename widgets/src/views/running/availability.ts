// What the target list says about each group: whether its kernels can run here.

import { useRef, useState } from "preact/hooks";
import { findAdapter } from "../../gpu/orders";
import type { Availability } from "../../protocol";
import { messageOf } from "../../state/connection";
import { useUi } from "../../state/ui";

/** Looking for devices starts their drivers, so it waits until `look` is called. */
export function useAvailability() {
  const { store } = useUi();
  const [found, setFound] = useState<Record<string, Availability>>({});
  const hasLooked = useRef(false);
  const add = (more: Record<string, Availability>) => setFound((old) => ({ ...old, ...more }));
  const look = () => {
    if (hasLooked.current) return;
    hasLooked.current = true;
    store.ask("devices", {}).then(add, () => {
      hasLooked.current = false;
    });
    findAdapter().then(
      () =>
        add({ Browser: { summary: "runs in this page", detail: "Through the browser's WebGPU." } }),
      (error) => add({ Browser: { summary: "builds only", detail: messageOf(error) } }),
    );
  };
  return { found, look };
}
