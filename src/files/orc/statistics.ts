import type { PrimitiveType } from "../../base/data-type.ts";
import type { Scalar } from "../../base/scalar.ts";
import { parseScalar } from "../../base/scalar-text.ts";
import { NANOS_PER_UNIT } from "../../base/temporal.ts";
import { type ColumnStats, nullsFromCounts } from "../../expr/prune.ts";
import type { Message } from "./message.ts";
import type { OrcKind } from "./schema.ts";

/** Who wrote a file: the implementation, of which Java's is 0, and the last of its fixes that the file has. */
export interface Writer {
  readonly id: number;
  readonly version: number;
}

const STRING_ORDER_FIXED = 1;
const DECIMAL_BOUNDS_FIXED = 7;
/** Java's bounds before 1970 can be a second off. Other writers have left the time zone in theirs. */
const SLACK_MILLISECONDS = { java: 2000n, other: 86_400_000n };

type Bounds = readonly (Scalar | undefined)[];

function boundsOf(statistics: Message, kind: OrcKind | undefined, type: PrimitiveType, writer: Writer): Bounds {
  const both = (field: number, read: (part: Message, at: number) => Scalar | undefined): Bounds => {
    const part = statistics.message(field);
    return part ? [read(part, 1), read(part, 2)] : [];
  };
  switch (type.kind) {
    case "integer":
    case "date":
      return both(type.kind === "date" ? 7 : 2, (part, at) => part.signed(at));
    case "float":
      return both(3, (part, at) => part.double(at));
    case "string":
      if (kind === "char" || writer.version < STRING_ORDER_FIXED) return [];
      return both(4, (part, at) => part.bytes(at));
    case "decimal":
      if (writer.id === 0 && writer.version < DECIMAL_BOUNDS_FIXED) return [];
      return both(6, (part, at) => parseScalar(part.text(at) ?? "", type));
    case "timestamp":
      return both(9, (part, at) => {
        const milliseconds = part.signed(at + 2);
        const slack = SLACK_MILLISECONDS[writer.id === 0 ? "java" : "other"] * (at === 1 ? -1n : 1n);
        return milliseconds === undefined
          ? undefined
          : ((milliseconds + slack) * NANOS_PER_UNIT.ms) / NANOS_PER_UNIT[type.unit];
      });
    default:
      return [];
  }
}

/** What a column's statistics prove of some rows. The column has one value in each row, or none. */
export function orcStats(
  statistics: Message | undefined,
  rows: number,
  kind: OrcKind | undefined,
  type: PrimitiveType,
  writer: Writer,
): ColumnStats {
  const values = statistics?.number(1);
  // A writer that keeps no statistics may still write a count of 0, but never says that there are nulls.
  if (!statistics || values === undefined || (values === 0 && statistics.number(10) !== 1)) return {};
  const nulls = nullsFromCounts(rows - values, rows);
  const [min, max] = boundsOf(statistics, kind, type, writer);
  if (min === undefined || max === undefined || Number.isNaN(min) || Number.isNaN(max)) return { nulls };
  return { nulls, min, max };
}
