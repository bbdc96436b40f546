// The `stats` of an `add` action.
import { decodeUtf8 } from "../../../base/bytes.ts";
import { isNested, type PrimitiveType } from "../../../base/data-type.ts";
import { type FieldPath, isSingular, leafOf, walkFields } from "../../../base/field.ts";
import { JsonNumber, stringifyJson } from "../../../base/json.ts";
import { floorDivide, type Scalar } from "../../../base/scalar.ts";
import { formatScalar, parseScalar } from "../../../base/scalar-text.ts";
import { isObject, own, type Properties } from "../../../base/shape.ts";
import type { FileSummary } from "../../../engine/write/parquet-file.ts";
import { truncateLower, truncateUpper } from "../../../files/parquet/write/truncate-bound.ts";
import type { Definition } from "../definition.ts";
import { physicalPath } from "../file-stats.ts";
import { STATS_COLUMNS } from "./table-properties.ts";

const INDEXED_COLUMNS = 32;
const STRING_BYTES = 64;
const FOUR_DIGIT_YEAR = /^(?!0000)\d{4}-/;

/** The columns that may have statistics: those outside lists and maps that files hold. */
export function statsCandidates({ fields, partitionFields }: Definition): FieldPath[] {
  return [...walkFields(fields.filter((field) => !partitionFields.includes(field)))].filter((path) => {
    const { type } = leafOf(path);
    return isSingular(path) && type.kind !== "unreadable" && (type.kind !== "struct" || type.variant);
  });
}

export function hasBounds(path: FieldPath): boolean {
  return ["integer", "float", "decimal", "date", "timestamp", "string"].includes(leafOf(path).type.kind);
}

/** Those that the table's properties choose, and its clustering columns. */
export function statsColumns(definition: Definition, clustering: readonly (readonly string[])[]): FieldPath[] {
  const { properties } = definition;
  const count = Number(properties.get("delta.dataSkippingNumIndexedCols") ?? INDEXED_COLUMNS);
  const named = properties
    .get(STATS_COLUMNS)
    ?.match(/(`[^`]*`|[^,`])+/g)
    ?.map((name) => `${name.trim().replaceAll("`", "").toLowerCase()}.`);
  const clustered = new Set(clustering.map((names) => names.join("\0")));
  return statsCandidates(definition).filter((path, at) => {
    const dotted = `${path.map(({ name }) => name.toLowerCase()).join(".")}.`;
    const isChosen = named ? named.some((name) => dotted.startsWith(name)) : count < 0 || at < count;
    return isChosen || clustered.has(physicalPath(path).join("\0"));
  });
}

/** `undefined` for a value that some reader might misread, since a missing bound is always safe. */
function spellBound(value: Scalar, type: PrimitiveType, isUpper: boolean): unknown {
  if (type.kind === "string") return decodeUtf8(value as Uint8Array);
  // Some readers order -0 below 0 when they skip files, though the two are equal in a filter.
  if (type.kind === "float" && value === 0) return new JsonNumber(isUpper ? "0.0" : "-0.0");
  // A float is spelled as the double that it equals, which stays right if its column is widened.
  if (type.kind === "float") return Number.isFinite(value) ? new JsonNumber(String(value)) : undefined;
  const text = formatScalar(value, type);
  if (type.kind === "integer" || type.kind === "decimal") return new JsonNumber(text);
  return FOUR_DIGIT_YEAR.test(text) ? text.replace(/(\.\d{3})000(?=Z?$)/, "$1") : undefined;
}

/** Moved outward to a short string or to whole milliseconds. */
function loosen(value: Scalar, type: PrimitiveType, isUpper: boolean): Scalar | undefined {
  if (type.kind === "timestamp") return floorDivide((value as bigint) + (isUpper ? 999n : 0n), 1000n) * 1000n;
  return type.kind === "string"
    ? (isUpper ? truncateUpper : truncateLower)(value as Uint8Array, STRING_BYTES, true)
    : value;
}

class StatsBuilder {
  readonly #stats: Record<string, unknown>;

  constructor(numRecords: unknown, tightBounds: unknown) {
    this.#stats = { numRecords, minValues: new Map(), maxValues: new Map(), nullCount: new Map(), tightBounds };
  }

  set(statistic: string, path: FieldPath, value: unknown): void {
    if (value === undefined || value === null) return;
    const names = physicalPath(path);
    let group = this.#stats[statistic] as Map<string, unknown>;
    for (const name of names.slice(0, -1))
      group = (group.get(name) ?? group.set(name, new Map()).get(name)) as typeof group;
    group.set(names.at(-1)!, value);
  }

  toString(): string {
    return stringifyJson(plain(this.#stats));
  }
}

/** Maps become objects, at every depth. */
export function plain(value: unknown): unknown {
  if (value instanceof Map) return plain(Object.fromEntries(value));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, plain(item)]));
}

export function statsText(
  { rows, leaves }: FileSummary,
  columns: readonly FieldPath[],
  tightBounds: boolean | undefined,
): string {
  const stats = new StatsBuilder(rows, tightBounds);
  for (const path of columns) {
    const { key, type } = leafOf(path);
    const leaf = leaves.get(key);
    if (!leaf || isNested(type)) continue;
    stats.set("nullCount", path, leaf.nulls);
    // Engines disagree on where NaN sorts.
    if (!hasBounds(path) || leaf.min === undefined || (type.kind === "float" && leaf.nans !== 0)) continue;
    const [min, max] = [loosen(leaf.min, type, false), loosen(leaf.max!, type, true)].map((bound, at) =>
      bound === undefined ? undefined : spellBound(bound, type, at === 1),
    );
    if (min === undefined || max === undefined) continue;
    stats.set("minValues", path, min);
    stats.set("maxValues", path, max);
  }
  return String(stats);
}

/** The statistics of an `add` action from anywhere, as a commit spells them. A checkpoint may have them only parsed. */
export function statsTextOf(
  { stats, stats_parsed: parsed }: Properties,
  candidates: readonly FieldPath[],
): string | undefined {
  if (typeof stats === "string") return stats;
  if (!isObject(parsed)) return undefined;
  const built = new StatsBuilder(parsed.numRecords ?? undefined, parsed.tightBounds ?? undefined);
  for (const path of candidates) {
    const find = (statistic: string): unknown => physicalPath(path).reduce(own, parsed[statistic]) ?? undefined;
    const type = leafOf(path).type as PrimitiveType;
    if (typeof find("nullCount") !== "object") built.set("nullCount", path, find("nullCount"));
    for (const statistic of hasBounds(path) ? ["minValues", "maxValues"] : []) {
      const bound = find(statistic) === undefined ? undefined : parseScalar(String(find(statistic)), type);
      if (bound !== undefined) built.set(statistic, path, spellBound(bound, type, statistic === "maxValues"));
    }
  }
  return String(built);
}
