import { platform } from "#platform";
import { type Field, leafOf, walkFields } from "../../base/field.ts";
import { parsePartitionText } from "../../expr/parse-schema.ts";
import { selectFields } from "../../expr/select-fields.ts";
import { versionNeededFor } from "../../formats/iceberg/write/iceberg-types.ts";
import { checkStorable } from "../../rows/in/check-storable.ts";
import type { Snapshot } from "../../table/format.ts";
import { scopeOf } from "../../table/planned-scan.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import { checkWriteOptions } from "../../table/write/write-options.ts";
import { OpenTable, type Table } from "../table.ts";
import { create } from "./create.ts";
import { type CopyOptions, NEW_TABLE_OPTIONS, type NewTableOptions } from "./create-options.ts";

function canExpress(term: string, fields: readonly Field[], format: CopyOptions["tableFormat"]): boolean {
  try {
    const [{ path, transform }] = parsePartitionText(term, fields) as [ReturnType<typeof parsePartitionText>[number]];
    return format !== "delta" || (transform === "identity" && path.length === 1 && fields.length > 1);
  } catch {
    return false;
  }
}

/** A default belongs to a format's own rules, and every copied row has its value anyway. */
function withoutDefaults(field: Field): Field {
  const { type } = field;
  return {
    ...field,
    writeDefault: undefined,
    type: "children" in type ? { ...type, children: type.children.map(withoutDefaults) } : type,
  };
}

/** The fields that are read from the source, and the options that make a table of them. */
export function defineCopy(
  snapshot: Snapshot,
  { select, where: _, ...options }: CopyOptions,
): { fields: Field[]; options: NewTableOptions } {
  const { tableFormat, onWarning = platform.warn } = options;
  const fields = selectFields(select, scopeOf(snapshot)).map(withoutDefaults);
  checkStorable(fields);
  const terms = options.partitionBy === undefined ? snapshot.partitionBy : [];
  const kept = terms.filter((term) => canExpress(term, fields, tableFormat));
  for (const term of terms)
    if (!kept.includes(term)) onWarning(`the copy is not partitioned by ${term}, which it cannot express`);
  const needsVersion3 =
    (snapshot.format === "iceberg" && snapshot.formatVersion === "3") ||
    [...walkFields(fields)].some((path) => versionNeededFor(leafOf(path).type) === 3);
  const formatVersion = options.formatVersion ?? (tableFormat !== "delta" && needsVersion3 ? 3 : undefined);
  return { fields, options: { ...options, partitionBy: options.partitionBy ?? kept, formatVersion } };
}

export async function copy(source: Table, location: string | URL, given: CopyOptions): Promise<Table> {
  checkWriteOptions(given, [...NEW_TABLE_OPTIONS, "select", "where"]);
  if (!(source instanceof OpenTable)) throw invalidArgument("the source is a table that openTable gave");
  const { select, where, threads, memory, signal } = given;
  const from = source.scan({ select, where, threads, memory, signal });
  const { fields, options } = defineCopy(OpenTable.targetOf(source).source.snapshot, given);
  return (await create(location, { ...options, from }, fields)).table;
}
