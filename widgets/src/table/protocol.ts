// What Python's `KernelTable` and the page say to each other.

export interface Row {
  name: string;
  shapes: string;
  flops: number | null;
  calls: number | null;
  /** Null while it is being checked. */
  errors: number | null;
  warnings: number | null;
  /** The rule of its first problem. */
  rule: string | null;
  note: string;
  /** It could not be scheduled, or its run failed or gave wrong values. */
  failed: boolean;
  median_s: number | null;
}

export interface Table {
  title: string;
  target: string;
  /** Otherwise the rows are a cell's schedules. */
  is_model: boolean;
  sizes: Record<string, number>;
  progress: string | null;
  selected: string | null;
  rows: Row[];
}

/** Methods of `KernelTable`, with their arguments. */
export interface Calls {
  select: [name: string | null];
  set_target: [target: string];
  set_sizes: [sizes: Record<string, number>];
  schedule_all: [];
  benchmark_all: [];
  cancel: [];
  export: [];
}

export type Reply = { id: string; text?: string; error?: string };
export type Call = <Name extends keyof Calls>(name: Name, ...args: Calls[Name]) => Promise<Reply>;
