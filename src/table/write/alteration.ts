import { checkOptionNames } from "../../base/option-names.ts";
import { isObject } from "../../base/shape.ts";
import { invalidArgument } from "../scan-options.ts";

/** Columns are named as in a filter, such as `address.zip` or `"odd name"`, or by a top-level column's exact name. */
export type ColumnAlteration =
  /** Such as `note string`, or `address.zip int not null default 0`. */
  | { addColumn: string }
  /** `to` is the new name itself, without quotes or parents. */
  | { renameColumn: string; to: string }
  | { dropColumn: string }
  /** Behind one of its siblings, or else to the front. */
  | { moveColumn: string; after?: string | undefined }
  /** Such as `{ widenColumn: "id", to: "long" }`. */
  | { widenColumn: string; to: string }
  | { makeOptional: string };

/** A snapshot's id or a version, or the name of a branch or tag. */
export type StateName = bigint | number | string;

export type TableAlteration =
  /** For files written from now on, such as `day(ts), bucket(16, id)`. Empty text means none. */
  | { partitionBy: string }
  /** Iceberg's order of the rows in each new file, such as `country, day(ts) DESC`. Empty text means none. */
  | { sortBy: string }
  | { setProperty: string; to: string }
  | { unsetProperty: string }
  | { formatVersion: number }
  /** At the current state, unless `at` names another. */
  | { createBranch: string; at?: StateName | undefined }
  | { createTag: string; at?: StateName | undefined }
  | { dropRef: string }
  /** Publishes a branch, a tag or a snapshot. It is refused unless that has all of the table's commits. */
  | { fastForward: StateName }
  /** Makes that state's rows the current ones, whatever has been committed since. */
  | { rollback: StateName };

/** One change to a table's columns, settings or state, for `table.alter()`. */
export type Alteration =
  | ColumnAlteration
  | TableAlteration
  /** Removes every row. It undoes an Iceberg table's first write, before which there is no snapshot to roll back to. */
  | { truncate: true }
  /** As the option of this name, for the whole call. Every `undo` ends with it. */
  | { ifState: StateName };

const [TEXT, STATE] = [["string"], ["bigint", "number", "string"]];
/** The kinds of value that each key takes. The first key names the alteration. */
const SHAPES: readonly Readonly<Record<string, readonly string[]>>[] = [
  { addColumn: TEXT },
  { renameColumn: TEXT, to: TEXT },
  { dropColumn: TEXT },
  { moveColumn: TEXT, after: [...TEXT, "undefined"] },
  { widenColumn: TEXT, to: TEXT },
  { makeOptional: TEXT },
  { partitionBy: TEXT },
  { sortBy: TEXT },
  { setProperty: TEXT, to: TEXT },
  { unsetProperty: TEXT },
  { formatVersion: ["number"] },
  { createBranch: TEXT, at: [...STATE, "undefined"] },
  { createTag: TEXT, at: [...STATE, "undefined"] },
  { dropRef: TEXT },
  { fastForward: STATE },
  { rollback: STATE },
  { truncate: ["boolean"] },
  { ifState: STATE },
];
const NAMES = SHAPES.map((shape) => Object.keys(shape)[0]!);

export function checkAlteration(alteration: unknown): void {
  if (alteration === undefined)
    throw invalidArgument("there is no alteration; a write's undo is undefined where nothing can reverse it");
  const shape = isObject(alteration) ? SHAPES[NAMES.findIndex((name) => name in alteration)] : undefined;
  if (!shape || !isObject(alteration))
    throw invalidArgument(`an alteration is an object with one of the keys ${NAMES.join(", ")}`);
  checkOptionNames(alteration, Object.keys(shape));
  for (const [key, kinds] of Object.entries(shape)) {
    if (!kinds.includes(typeof alteration[key]))
      throw invalidArgument(
        `an alteration's ${key} must be a ${kinds.filter((kind) => kind !== "undefined").join(" or ")}`,
      );
  }
}

export function isColumnAlteration(alteration: Alteration): alteration is ColumnAlteration {
  return "makeOptional" in alteration || Object.keys(alteration).some((key) => key.endsWith("Column"));
}
