type Container = Record<string, unknown>;

const isContainer = (value: unknown): value is Container =>
  typeof value === "object" && value !== null;

/**
 * `next`, with each part that equals its counterpart in `previous` replaced by that counterpart.
 * Views skip props that are the same object, so a step repaints only what it changed.
 */
export function share<T>(previous: unknown, next: T): T {
  if (previous === next || !isContainer(previous) || !isContainer(next)) return next;
  if (Array.isArray(previous) !== Array.isArray(next)) return next;
  const keys = Object.keys(next);
  const merged = (Array.isArray(next) ? [] : {}) as Container;
  let equal = keys.length === Object.keys(previous).length;
  for (const key of keys) {
    merged[key] = share(previous[key], next[key]);
    equal &&= merged[key] === previous[key];
  }
  return (equal ? previous : merged) as T;
}
