import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { duration, Icon, plural } from "../views/parts";
import type { Row, Table } from "./protocol";

interface Column {
  title: string;
  /** What it sorts by. Numbers start with the largest, and rows with no value come last. */
  value: (row: Row) => string | number | null;
  cell: (row: Row) => ComponentChildren;
  kind: "name" | "shapes" | "number" | "problems";
}

const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const byText = new Intl.Collator(undefined, { numeric: true });

function inSiUnits(count: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), 5);
  return `${compact.format(count / 1000 ** power)} ${" kMGTP"[power]}`.trim();
}

function columnsOf({ is_model, rows, selected }: Table): Column[] {
  const name: Column = {
    title: is_model ? "Kernel" : "Schedule",
    kind: "name",
    value: (row) => row.name,
    cell: (row) => (
      <button type="button" title={row.name} aria-expanded={row.name === selected}>
        {row.name}
      </button>
    ),
  };
  const number = (title: string, value: (row: Row) => number | null, show = inSiUnits): Column => ({
    title,
    kind: "number",
    value,
    cell: (row) => {
      const found = value(row);
      return found === null ? <span class="tx-muted">–</span> : show(found);
    },
  });
  return [
    name,
    {
      title: "Shapes",
      kind: "shapes",
      value: (row) => row.shapes,
      cell: (row) => <span title={row.shapes}>{row.shapes}</span>,
    },
    number("FLOPs", (row) => row.flops),
    ...(rows.some((row) => row.calls !== null)
      ? [number("Calls", (row) => row.calls, String)]
      : []),
    {
      title: "Problems",
      kind: "problems",
      value: ({ errors, warnings, failed }) =>
        errors === null ? null : (errors + Number(failed)) * 1000 + (warnings ?? 0),
      cell: (row) => <Problems row={row} />,
    },
    number("Time", (row) => row.median_s, duration),
  ];
}

function Problems({ row: { errors, warnings, rule, note, failed } }: { row: Row }) {
  const [icon, text] =
    errors === null
      ? (["checking", "Checking…"] as const)
      : errors
        ? (["error", plural(errors, "error")] as const)
        : failed
          ? (["error", "Failed"] as const)
          : warnings
            ? (["warning", plural(warnings, "warning")] as const)
            : (["clean", "None"] as const);
  return (
    <span title={note}>
      <Icon name={icon} /> {text} <span class="tx-muted">{failed && !errors ? note : rule}</span>
    </span>
  );
}

function sorted(rows: Row[], column: Column | undefined, descending: boolean): Row[] {
  if (!column) return rows;
  return rows.toSorted((first, second) => {
    const [a, b] = [column.value(first), column.value(second)];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    const order = typeof a === "number" ? a - Number(b) : byText.compare(a, String(b));
    return descending ? -order : order;
  });
}

export function Rows({ table, select }: { table: Table; select: (name: string | null) => void }) {
  const [order, setOrder] = useState({ title: "", descending: false });
  const columns = columnsOf(table);
  const sortBy = ({ title, kind }: Column) =>
    setOrder({
      title,
      descending:
        title === order.title ? !order.descending : kind === "number" || kind === "problems",
    });
  const direction = order.descending ? "descending" : "ascending";
  const by = columns.find(({ title }) => title === order.title);
  return (
    <div class="tx-scroll">
      <table class="tx-table">
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column.title}
                data-kind={column.kind}
                aria-sort={column === by ? direction : undefined}
              >
                <button type="button" onClick={() => sortBy(column)}>
                  {column.title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {sorted(table.rows, by, order.descending).map((row) => (
            // The name's button is the keyboard's way in, and its click arrives here.
            <tr
              key={row.name}
              aria-current={row.name === table.selected || undefined}
              onClick={() => select(row.name === table.selected ? null : row.name)}
            >
              {columns.map(({ title, kind, cell }) => (
                <td key={title} data-kind={kind}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
