// What pandas records beside its data, under the key `pandas`, in Parquet and Arrow alike.
import { JsonNumber, parseJson } from "../../base/json.ts";
import { own } from "../../base/shape.ts";

export const PANDAS_KEY = "pandas";
/** Its values count months, weeks or the like since 1970, and mean nothing as numbers. */
export const PERIOD_EXTENSION = "pandas.period";

/** An index that is evenly spaced is not stored as a column, even if it holds ids that the user gave a name. */
export interface RangeIndex {
  readonly name: string;
  readonly first: bigint;
  readonly step: bigint;
  readonly length: number;
}

export interface PandasNotes {
  readonly index: RangeIndex | undefined;
  /** By column, its dtype, such as `period[M]`. */
  readonly dtypes: ReadonlyMap<unknown, string>;
}

const itemsOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

function rangeIndexOf(entry: unknown): RangeIndex[] {
  const [kind, name, ...ends] = ["kind", "name", "start", "stop", "step"].map((key) => own(entry, key));
  const isNamed = typeof name === "string" || typeof name === "number" || name instanceof JsonNumber;
  if (kind !== "range" || !isNamed || !ends.every((end) => /^-?\d{1,19}$/.test(String(end)))) return [];
  const [first, stop, step] = ends.map((end) => BigInt(String(end))) as [bigint, bigint, bigint];
  if (step === 0n || [first, stop, step].some((end) => BigInt.asIntN(64, end) !== end)) return [];
  const length = Number((stop - first + step - (step > 0n ? 1n : -1n)) / step);
  return [{ name: String(name), first, step, length: Math.max(0, length) }];
}

function parseNotes(text: string): unknown {
  try {
    return parseJson(text, "the metadata of pandas");
  } catch {
    // The data stands without it.
    return undefined;
  }
}

/** `stored` names the columns. An index that is one of them is not reported again. */
export function pandasNotes(text: string | undefined, stored: readonly { readonly name: string }[]): PandasNotes {
  const notes = text === undefined ? undefined : parseNotes(text);
  const columns = itemsOf(own(notes, "columns"));
  return {
    index: itemsOf(own(notes, "index_columns"))
      .flatMap(rangeIndexOf)
      .find((index) => !stored.some(({ name }) => name === index.name)),
    dtypes: new Map(
      columns.map((column) => [own(column, "field_name") ?? own(column, "name"), String(own(column, "numpy_type"))]),
    ),
  };
}
