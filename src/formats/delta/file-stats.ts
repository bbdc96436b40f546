import { concatBytes, encodeUtf8 } from "../../base/bytes.ts";
import { isNested, type PrimitiveType } from "../../base/data-type.ts";
import { type FieldPath, leafOf } from "../../base/field.ts";
import { parseFloatOf } from "../../base/float.ts";
import { JsonNumber, parseJson } from "../../base/json.ts";
import { floorDivide, type Scalar } from "../../base/scalar.ts";
import { parseUnits } from "../../base/scalar-text.ts";
import { own, type Properties } from "../../base/shape.ts";
import { toEpochDay } from "../../base/temporal.ts";
import { type ColumnStats, nullsFromCounts } from "../../expr/prune.ts";

const LEADING_COUNT = /^\{"numRecords": ?(\d{1,15})[,}]/;
const INTEGER = /^-?\d{1,19}$/;
const CUT_MARK = /[\p{Surrogate}\uFFFD]|[?\x7f]$/u;
/** A double holds every decimal of this many digits. */
const DOUBLE_DIGITS = 15;
const FIRST_SURE_DAY = BigInt(toEpochDay(1582, 10, 15));
const FIRST_SURE_MICROS = BigInt(toEpochDay(1900, 1, 3)) * 86_400_000_000n;

export function physicalPath(path: FieldPath): string[] {
  return path.map((field) => field.physicalName ?? field.name);
}

/** Statistics are optional, so damaged ones are no statistics, as in Spark. */
export function parseStats({ stats, stats_parsed }: Properties): unknown {
  try {
    return typeof stats === "string" ? parseJson(stats, "statistics") : stats_parsed;
  } catch {
    return undefined;
  }
}

function countOf(value: unknown): number | undefined {
  const count = typeof value === "bigint" ? Number(value) : value;
  return Number.isSafeInteger(count) && (count as number) >= 0 ? (count as number) : undefined;
}

/** The rows in the file, deleted ones included. */
export function rowCountOf(add: Properties): number | undefined {
  const leading = typeof add.stats === "string" ? LEADING_COUNT.exec(add.stats) : null;
  return leading ? Number(leading[1]) : countOf(own(parseStats(add), "numRecords"));
}

/** A recorded bound, moved outward (`side` is -1 or 1) by as much as writers are known to lose. */
function boundOf(recorded: unknown, type: PrimitiveType, side: -1 | 1): Scalar | undefined {
  if (
    recorded === undefined ||
    recorded === null ||
    (typeof recorded === "object" && !(recorded instanceof JsonNumber))
  )
    return undefined;
  const text = String(recorded);
  if (type.kind === "integer" && INTEGER.test(text)) return BigInt(text);
  switch (type.kind) {
    case "string": {
      // A long string is cut to a prefix, perhaps inside a surrogate pair, and a maximum may then get a mark that is
      // not above every character. Only what comes before is certain.
      const prefix = encodeUtf8(text.split(CUT_MARK, 1)[0]!);
      return side < 0 ? prefix : concatBytes([prefix, Uint8Array.of(255)]);
    }
    case "float": {
      const value = parseFloatOf(text, type.bytes);
      if (value === undefined || Number.isNaN(value)) return undefined;
      // The file may be from when the column was a float, whose shortest text is not the same double.
      const narrow = type.bytes === 8 ? Math.fround(value) : value;
      return Number.isFinite(narrow) ? (side < 0 ? Math.min : Math.max)(value, narrow) : value;
    }
    case "boolean":
    case "integer":
    case "decimal":
    case "date":
    case "timestamp": {
      const units = parseUnits(text, type);
      if (!units) return undefined;
      const outward = BigInt(side);
      const value = -outward * floorDivide(-outward * units.numerator, units.denominator);
      // Some writers spell an old bound by the Julian calendar, and by old zone rules, whatever their files hold.
      const firstSure = type.kind === "date" ? FIRST_SURE_DAY : type.kind === "timestamp" ? FIRST_SURE_MICROS : value;
      if (value < firstSure) return side < 0 ? undefined : firstSure;
      // Timestamps are cut to milliseconds, and some writers pass decimals through a double.
      if (type.kind === "timestamp") return value + outward * 999n;
      return type.kind === "decimal"
        ? value + outward * ((value < 0n ? -value : value) / 10n ** BigInt(DOUBLE_DIGITS))
        : value;
    }
    default:
      return undefined;
  }
}

/** What a file's statistics prove about a column. With a deletion vector they may be wide, and are still bounds. */
export function columnStatsOf(stats: unknown, path: FieldPath, names: readonly string[]): ColumnStats | undefined {
  const { type } = leafOf(path);
  if (isNested(type)) return undefined;
  const find = (statistic: string): unknown => names.reduce(own, own(stats, statistic));
  return {
    min: boundOf(find("minValues"), type, -1),
    max: boundOf(find("maxValues"), type, 1),
    nullCount: countOf(find("nullCount")),
    nulls: nullsFromCounts(countOf(find("nullCount")), countOf(own(stats, "numRecords"))),
  };
}
