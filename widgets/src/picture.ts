// The static picture is a separate output, so that it shows wherever this code does not run.

import type { AnyModel } from "@anywidget/types";
import type { Traits } from "./state/connection";

type Bundle = Record<string, string>;

/** As much of JupyterLab's notebook model as is used here. Other hosts have none. */
interface Manager {
  context?: { model?: { cells?: Iterable<{ outputs?: Outputs }> } };
}
interface Outputs {
  length: number;
  get(index: number): { data: Bundle; metadata: Bundle };
  set(index: number, output: object): void;
}

/** For as long as a live view is shown. Returns the function that ends it. */
export function replacePicture(model: AnyModel<Traits>): () => void {
  const style = document.createElement("style");
  const picture = `.${CSS.escape(model.get("_picture_name"))}`;
  style.textContent = `${picture}, .jp-OutputArea-child:has(> * > ${picture}) { display: none !important }`;
  document.head.append(style);
  return () => style.remove();
}

/** A reloaded page has forgotten its display ids, so the kernel's own updates no longer land. */
export function keepPictureCurrent(model: AnyModel<Traits>) {
  model.on("msg:custom", ({ picture }: { picture?: Bundle }) => {
    if (!picture) return;
    for (const { outputs } of (model.widget_manager as Manager).context?.model?.cells ?? []) {
      for (let index = 0; outputs && index < outputs.length; index++) {
        const { data, metadata } = outputs.get(index);
        const ours = metadata.tvm_explorer === model.get("_picture_name");
        if (ours && data["text/html"] !== picture["text/html"]) {
          outputs.set(index, { output_type: "display_data", data: picture, metadata });
        }
      }
    }
  });
}
