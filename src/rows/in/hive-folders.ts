// Hive, Spark and DuckDB keep a partition's values in the names of its folders, `name=value`, and not in its files.
import { DATE, LONG, type PrimitiveType, STRING } from "../../base/data-type.ts";
import { formatScalar, parseScalar } from "../../base/scalar-text.ts";
import { decodePercent } from "../../storage/location.ts";

const HIVE_NULL = "__HIVE_DEFAULT_PARTITION__";
/** These are null among numbers and dates, and text among text. Iceberg writes the first. */
const NULLS_IF_TYPED = ["null", ""];

export type FolderValue = readonly [name: string, text: string];

export interface FolderColumn {
  readonly name: string;
  readonly type: PrimitiveType;
  /** By file; `undefined` for one that lies in no folder of this name. */
  readonly texts: readonly (string | null | undefined)[];
}

export function folderValue(folder: string): FolderValue | undefined {
  const [, name, text] = /^([^=]+)=(.*)$/s.exec(folder) ?? [];
  return name === undefined ? undefined : [decodePercent(name), decodePercent(text!)];
}

function columnOf(name: string, written: readonly (string | undefined)[]): FolderColumn {
  const distinct = new Set(written);
  // DuckDB up to 1.4 writes NULL. A writer that has Hive's spelling means the word.
  const nullText = distinct.has(HIVE_NULL) ? HIVE_NULL : "NULL";
  const doubtful = [nullText, "NULL", ...NULLS_IF_TYPED];
  const values = [...distinct].filter((text): text is string => text !== undefined && !doubtful.includes(text));
  // Every value must be spelled exactly as the type has it, so that `007` stays text.
  const fits = (type: PrimitiveType): boolean =>
    values.every((text) => {
      const value = parseScalar(text, type);
      return value !== undefined && formatScalar(value, type) === text;
    });
  const type = (values.length > 0 && [LONG, DATE].find(fits)) || STRING;
  const nulls: readonly (string | undefined)[] = type === STRING ? [nullText] : doubtful;
  return { name, type, texts: written.map((text) => (nulls.includes(text) ? null : text)) };
}

/** The columns that the folders above some files give. A name is the same in any letter case. */
export function folderColumns(files: readonly (readonly FolderValue[])[]): FolderColumn[] {
  const columns = new Map<string, { name: string; written: (string | undefined)[] }>();
  for (const [at, values] of files.entries())
    for (const [name, text] of values) {
      const folded = name.toLowerCase();
      if (!columns.has(folded)) columns.set(folded, { name, written: files.map(() => undefined) });
      columns.get(folded)!.written[at] = text;
    }
  return Array.from(columns.values(), ({ name, written }) => columnOf(name, written));
}
