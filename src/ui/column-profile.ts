// What one column holds, worked out exactly by a few queries.

import {
  type DataType,
  type FieldPath,
  invalidArgument,
  isSingular,
  leafOf,
  OpenTable,
  pathName,
  walkFields,
} from "../api/extension.ts";
import { query, type Sql, sql } from "../api/index.ts";
import type { Answers, Bar, Cell } from "./answers.ts";
import { heldSheet } from "./held-sheet.ts";
import { readCells } from "./sheet.ts";

const BINS = 20;
const COMMONEST = 10;
const NUMBERS = ["integer", "float", "decimal"];
const TIMES = ["date", "time", "timestamp"];
const ORDERED = [...NUMBERS, ...TIMES, "boolean", "string", "binary", "fixed", "uuid"];

/** By name, the fields that have one value for each row. */
export function profiledPaths(table: OpenTable): Map<string, FieldPath> {
  const paths = [...walkFields(OpenTable.sourceOf(table).snapshot.scope.fields)].filter(isSingular);
  return new Map(paths.map((path) => [pathName(path), path]));
}

type Ask = (text: Sql) => Promise<Cell[][]>;

/** A double only chooses a value's bin. Each bin is named by its least and greatest value, which are exact. */
async function histogram(ask: Ask, column: Sql, { kind }: DataType): Promise<Bar[]> {
  const place = TIMES.includes(kind) ? sql`epoch(${column})` : sql`CAST(${column} AS DOUBLE)`;
  const from = sql`FROM (SELECT ${column} AS value, ${place} / 2 AS half FROM t) WHERE isfinite(half)`;
  const [low, high] = (await ask(sql`SELECT min(half), max(half) ${from}`))[0]!;
  if (low === high) return [];
  // The distance between two halves cannot overflow.
  const share = sql`(half - CAST(${low!} AS DOUBLE)) / (CAST(${high!} AS DOUBLE) - CAST(${low!} AS DOUBLE))`;
  const bins = await ask(
    sql`SELECT least(floor(${share} * ${BINS}), ${BINS - 1}), min(value), max(value), count(*) ${from} GROUP BY 1`,
  );
  const bars = Array.from({ length: BINS }, (): Bar => ["", 0]);
  for (const [bin, min, max, rows] of bins) bars[Number(bin)] = [min === max ? min! : `${min} to ${max}`, Number(rows)];
  return bars;
}

export async function columnProfile(table: OpenTable, name: string, signal: AbortSignal): Promise<Answers["profile"]> {
  const path = profiledPaths(table).get(name);
  if (!path) throw invalidArgument(`this state of the table has no column ${name}`);
  const ask: Ask = async (text) => {
    const sheet = await heldSheet(() => query(text, { tables: { t: table }, signal }).prepare(), signal);
    return readCells(sheet, 0, sheet.rows, signal);
  };
  const [column, { type }] = [sql.column("t", ...path.map((field) => field.name)), leafOf(path)];
  const isOrdered = ORDERED.includes(type.kind);
  const measures = Object.entries({
    rows: sql`count(*)`,
    nulls: sql`count(*) FILTER (WHERE ${column} IS NULL)`,
    ...(isOrdered && {
      distinct: sql`count(DISTINCT ${column})`,
      least: sql`min(${column})`,
      greatest: sql`max(${column})`,
    }),
    ...(NUMBERS.includes(type.kind) && { mean: sql`avg(CAST(${column} AS DOUBLE))` }),
  });
  const list = measures.map(([, measure]) => measure).reduce((left, right) => sql`${left}, ${right}`);
  const values = (await ask(sql`SELECT ${list} FROM t`))[0]!;
  const facts = measures.map(([measure], at) => [measure, values[at] ?? null] as const);
  if (!isOrdered) return { facts, commonest: [], histogram: [] };
  const commonest = await ask(
    sql`SELECT ${column}, count(*) FROM t WHERE ${column} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ${COMMONEST}`,
  );
  const isSpread = [...NUMBERS, ...TIMES].includes(type.kind) && Number(values[2]) > COMMONEST;
  return {
    facts,
    commonest: commonest.map(([value, rows]) => [value!, Number(rows)]),
    histogram: isSpread ? await histogram(ask, column, type) : [],
  };
}
