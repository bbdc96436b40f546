// Parquet has no type for a duration or a period, so writers store a bare number and note elsewhere what it counts.
import { isNested, LONG } from "../../base/data-type.ts";
import { type Field, walkFields } from "../../base/field.ts";
import type { ParquetFile } from "../../files/parquet/footer.ts";
import { fieldsOf } from "../../files/reader/file-node.ts";
import { PANDAS_KEY, PERIOD_EXTENSION, pandasNotes, type RangeIndex } from "./pandas.ts";
import { type StoredField, storedSchema } from "./stored-schema.ts";

const PERIOD = { kind: "unreadable", name: "period (of pandas)" } as const;
const ARROW_UNITS = ["seconds", "milliseconds", "microseconds", "nanoseconds"];
const PANDAS_UNITS = ["s", "ms", "us", "ns"];

/** A field with what the stored Arrow schema tells of it. Members of a struct go by name, and other parts by place. */
function withMeaning(field: Field, stored: StoredField | undefined): Field {
  const { type } = field;
  if (!stored) return field;
  if (!isNested(type)) {
    if (type.kind !== "integer") return field;
    if (stored.extension === PERIOD_EXTENSION) return { ...field, type: PERIOD };
    return stored.durationUnit === undefined ? field : { ...field, durationIn: ARROW_UNITS[stored.durationUnit] };
  }
  const parts = type.kind === "map" ? (stored.children[0]?.children ?? []) : stored.children;
  const named = new Map(parts.map((part) => [part.name, part]));
  const children = type.children.map((child, at) =>
    withMeaning(child, type.kind === "struct" ? named.get(child.name) : parts[at]),
  );
  return { ...field, type: { ...type, children } };
}

/** For writers that leave no Arrow schema. fastparquet stores a duration as a time of day. */
function withDtype(field: Field, dtype = ""): Field {
  if (field.type.kind === "integer" && dtype.startsWith("period[")) return { ...field, type: PERIOD };
  const [, unit] = /^timedelta64\[(\w+)\]/.exec(dtype) ?? [];
  if (!unit || field.durationIn) return field;
  if (field.type.kind === "time") return { ...field, type: { kind: "unreadable", name: dtype } };
  return field.type.kind === "integer" ? { ...field, durationIn: ARROW_UNITS[PANDAS_UNITS.indexOf(unit)] } : field;
}

/** The columns of a file outside any table. With `index`, the last of them is that index, which the file does not store. */
export function parquetFields(file: ParquetFile): { fields: Field[]; index: RangeIndex | undefined } {
  const plain = fieldsOf(file.nodes);
  const stored = new Map(storedSchema(file.property("ARROW:schema")).map((field) => [field.name, field]));
  const { index, dtypes } = pandasNotes(file.property(PANDAS_KEY), plain);
  const fields = plain.map((field) => withDtype(withMeaning(field, stored.get(field.name)), dtypes.get(field.name)));
  // A file that has only a part of its frame's rows keeps the range of them all, which pandas then ignores.
  if (index?.length !== file.rows) return { fields, index: undefined };
  const key = [...walkFields(plain)].length;
  return { fields: [...fields, { key, name: index.name, type: LONG, nullable: false }], index };
}
