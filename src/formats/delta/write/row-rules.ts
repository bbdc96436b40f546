// What a table asks of the rows that are written to it.

import { isNested } from "../../../base/data-type.ts";
import { type Field, type FieldPath, isSingular, leafOf, pathName, walkFields } from "../../../base/field.ts";
import { parseJson } from "../../../base/json.ts";
import { LakeError, unsupported } from "../../../base/lake-error.ts";
import { own } from "../../../base/shape.ts";
import { type Batch, isValid } from "../../../columns/column.ts";
import { columnAt } from "../../../columns/project-batch.ts";
import type { WrittenFile } from "../../../engine/write/data-layout.ts";
import { findRow } from "../../../expr/filter-batch.ts";
import { textReader } from "../../../files/text/text-reader.ts";
import { BadRow } from "../../../rows/in/misfit.ts";
import type { Definition } from "../definition.ts";
import { conditionOf } from "../spark-sql.ts";
import { GENERATION, generatedColumnsOf, IDENTITY_START, identityColumnsOf } from "./computed.ts";
import { CONSTRAINT_PREFIX } from "./table-properties.ts";

const SHOWN_CHARACTERS = 60;

/** It must be true of every row; null is not enough. */
export interface Condition {
  readonly name: string;
  /** In Spark's SQL. */
  readonly sql: string;
}

/** CHECK constraints and column invariants. */
export function conditionsOf({ properties, spellings }: Definition): Condition[] {
  const constraints = [...properties]
    .filter(([name]) => name.toLowerCase().startsWith(CONSTRAINT_PREFIX))
    .map(([name, sql]) => ({ name: `the constraint ${name.slice(CONSTRAINT_PREFIX.length)} (${sql})`, sql }));
  const invariants = [...spellings.values()].flatMap(({ metadata: { "delta.invariants": text } }) => {
    if (typeof text !== "string") return [];
    const sql = String(["expression", "expression"].reduce(own, parseJson(text, "an invariant")));
    return [{ name: `the invariant (${sql})`, sql }];
  });
  return [...constraints, ...invariants];
}

/** Spark keeps `char(n)` and `varchar(n)` as strings with a note. */
function lengthLimitsOf({ fields, spellings }: Definition): Condition[] {
  return [...walkFields(fields)].flatMap((path) => {
    const { type, metadata } = spellings.get(leafOf(path).key)!;
    const declared = String(metadata.__CHAR_VARCHAR_TYPE_STRING ?? type);
    const [whole, length] = /(?:var)?char\((\d+)\)/i.exec(declared) ?? [];
    if (!whole) return [];
    const column = path.map(({ name }) => `\`${name.replaceAll("`", "``")}\``).join(".");
    const isPlain = whole === declared && isSingular(path) && Number(length) < 2 ** 16;
    const sql = isPlain ? `${column} IS NULL OR ${column} NOT LIKE '${"_".repeat(Number(length) + 1)}%'` : "";
    return [{ name: `the type ${declared} of ${pathName(path)}`, sql }];
  });
}

export function rulesOf(definition: Definition): Condition[] {
  return [...conditionsOf(definition), ...lengthLimitsOf(definition)];
}

/** Spark pads the values of a `char(n)` column with spaces, and the text that they are compared with. */
function comparesPaddedText(sql: string, { fields, spellings }: Definition): boolean {
  const isPadded = (path: FieldPath): boolean => {
    const { type, metadata } = spellings.get(leafOf(path).key)!;
    return /^char\(/i.test(String(metadata.__CHAR_VARCHAR_TYPE_STRING ?? type));
  };
  return /['"]/.test(sql) && conditionOf(sql, fields)!.paths.some(isPadded);
}

/** Refuses a table whose new or changed rows need an expression that lakekit cannot work out. */
export function checkRulesKnown(definition: Definition, file: string): void {
  const refuse = (reason: string): LakeError =>
    unsupported(`${reason}, so rows can be deleted but not added or changed`, file);
  const unknown =
    rulesOf(definition).find(({ sql }) => !conditionOf(sql, definition.fields)) ??
    conditionsOf(definition).find(({ sql }) => comparesPaddedText(sql, definition));
  if (unknown) throw refuse(`${unknown.name} is beyond lakekit's filters (Delta feature checkConstraints)`);
  const known = [...generatedColumnsOf(definition), ...identityColumnsOf(definition)].map(({ field }) => field);
  for (const { field, metadata } of definition.spellings.values()) {
    if (known.includes(field)) continue;
    if (GENERATION in metadata)
      throw refuse(
        `lakekit cannot work out the column ${field.name}, which is ${String(metadata[GENERATION])} (Delta feature generatedColumns)`,
      );
    if (IDENTITY_START in metadata)
      throw refuse(`lakekit cannot number the column ${field.name} (Delta feature identityColumns)`);
  }
}

export class BrokenRule extends BadRow {
  readonly rule: string;

  constructor(rule: string, values: readonly string[], row: number) {
    super(`${values.length > 0 ? `with ${values.join(", ")} ` : ""}breaks ${rule}`, row);
    this.rule = rule;
  }
}

/** Rules that cannot be expressed are passed over: with those, only rows that are already in the table get here. */
export function rowChecker(fields: readonly Field[], conditions: readonly Condition[]): (batch: Batch) => void {
  const rules = conditions.map(({ name, sql }) => ({ name, where: conditionOf(sql, fields) }));
  return (batch) => {
    for (const { name, where } of rules) {
      const row = where && findRow(fields, batch, where, false);
      if (row === undefined) continue;
      const values = where!.paths.flatMap((path) => {
        const { type, column, parents } = columnAt(fields, batch, path);
        if (isNested(type)) return [];
        const isNull = [...parents, column].some((part) => !isValid(part, row));
        return `${pathName(path)} = ${isNull ? "NULL" : textReader(type, column)(row).slice(0, SHOWN_CHARACTERS)}`;
      });
      throw new BrokenRule(name, values, row);
    }
  };
}

/** A null may stand for a value that was left out, which Spark would have worked out. */
export function checkValuesGiven({ spellings, partitionFields }: Definition, files: readonly WrittenFile[]): void {
  for (const { field, metadata } of spellings.values()) {
    const isIdentity = IDENTITY_START in metadata;
    if (!isIdentity && !("CURRENT_DEFAULT" in metadata && field.writeDefault === undefined)) continue;
    const keys = Array.from(walkFields([field]), (path) => leafOf(path).key);
    const lacks = ({ leaves, partition }: WrittenFile): boolean =>
      partition[partitionFields.indexOf(field)] === null || keys.some((key) => leaves.get(key)?.nulls);
    if (files.some(lacks))
      throw new LakeError(
        "invalid-input",
        `every row must have a value for ${field.name}, since lakekit cannot work out its ${isIdentity ? "identity" : `default, ${String(metadata.CURRENT_DEFAULT)}`}`,
      );
  }
}
