import { type Component, type ComponentChildren, h } from "preact";

/** Skips a redraw that the parent asks for when every prop is the same object as before. */
export function memo<Props extends object>(draw: (props: Props) => ComponentChildren) {
  // Drawn one level down, where its own hooks and signals still redraw it.
  return function Memo(this: Component<Props>, props: Props) {
    this.shouldComponentUpdate = (next) =>
      (Object.keys(next) as (keyof Props)[]).some((key) => next[key] !== this.props[key]);
    return h(draw, props);
  };
}
