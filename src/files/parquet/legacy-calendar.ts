// Spark 2, and later ones in legacy mode, stored dates and times by the Julian calendar before 1582 and by Java's old
// time zone rules before 1900. Such a value is rebased so that it is written the same in today's calendar.

import { unsupported } from "../../base/lake-error.ts";
import { floorDivide } from "../../base/scalar.ts";
import { NANOS_PER_DAY, NANOS_PER_UNIT, toEpochDay } from "../../base/temporal.ts";
import { type Conversion, toWidth } from "../../columns/values.ts";
import { TimeZone } from "../codecs/time-zone.ts";
import type { LeafNode } from "../reader/file-node.ts";
import { PhysicalType } from "../reader/physical-type.ts";
import type { ParquetFile } from "./footer.ts";

/** From these days on, the old calendar and time zone rules agree with today's. */
const FIRST_SAFE_DATE = toEpochDay(1582, 10, 15);
const FIRST_SAFE_TIMESTAMP = toEpochDay(1900, 1, 1);
/** The Julian calendar's 1 March of year 0. */
const JULIAN_START = toEpochDay(0, 3, 1) - 2;
const DAY = 86_400;
/** Spark rebases by tables that it made from the zone rules of this year. */
const RULES_YEAR = 2021;
/** The zones whose early history has been revised since, so that those tables and today's rules disagree. */
const REVISED_ZONES = new Set(
  `Blantyre Bujumbura Casablanca El_Aaiun Gaborone Harare Kigali Lubumbashi Lusaka Maputo Matamoros Nipigon Rainy_River
  Thunder_Bay Yellowknife Casey Vostok Choibalsan Manila Uzhgorod Zaporozhye CET EET MET WET EST HST MST CST6CDT EST5EDT
  MST7MDT PST8PDT`.split(/\s+/),
);

/** The least value of a leaf that means what it says, if Spark marked the file as written in its old calendar. */
export function firstSafeValue(file: ParquetFile, { type, physical }: LeafNode): bigint | undefined {
  const int96 = physical === PhysicalType.INT96;
  if (type.kind !== "date" && !(type.kind === "timestamp" && (type.utc || int96))) return undefined;
  const version = file.property("org.apache.spark.version");
  const marked = file.property(`org.apache.spark.${int96 ? "legacyINT96" : "legacyDateTime"}`) !== undefined;
  if (!marked && !(int96 ? /^([0-2]|3\.0)\./ : /^[0-2]\./).test(version ?? "")) return undefined;
  return "unit" in type
    ? (BigInt(FIRST_SAFE_TIMESTAMP) * NANOS_PER_DAY) / NANOS_PER_UNIT[type.unit]
    : BigInt(FIRST_SAFE_DATE);
}

/** A Julian 29 February that today's calendar lacks becomes 1 March. */
function rebaseDay(day: number): number {
  if (day >= FIRST_SAFE_DATE) return day;
  const year = Math.floor(((day - JULIAN_START) * 4 + 3) / 1461);
  return toEpochDay(year, 3, 1) + day - JULIAN_START - Math.floor((year * 1461) / 4);
}

/** Seconds to add, so that the writer's wall clock stays the same. */
function shiftOf(time: number, zone: TimeZone | undefined): number {
  const local = time + (zone?.legacyOffsetAt(time, RULES_YEAR) ?? 0);
  const day = Math.floor(local / DAY);
  const rebased = local + (rebaseDay(day) - day) * DAY;
  return rebased - (zone?.offsetOfLocal(rebased) ?? 0) - time;
}

/** Files from before Spark 3.2 do not name their time zone, and are taken to be in UTC. */
export function rebaseOldValues(file: ParquetFile, { type, path }: LeafNode, firstSafe: bigint): Conversion {
  const rebase = toWidth("unit" in type ? 8 : 4, ({ data, count }, to, { heap: { view } }) => {
    if (!("unit" in type)) {
      for (let at = 0; at < count * 4; at += 4) view.setInt32(to + at, rebaseDay(view.getInt32(data + at, true)), true);
      return;
    }
    const name = file.property("org.apache.spark.timeZone") ?? "UTC";
    if (REVISED_ZONES.has(name.split("/").at(-1)!))
      throw unsupported(
        `column ${path} holds timestamps before 1900 in Spark's legacy calendar, and the rules of their time zone, ${name}, have since been revised`,
      );
    const zone = TimeZone.unlessUtc(name);
    const perSecond = 1_000_000_000n / NANOS_PER_UNIT[type.unit];
    for (let at = 0; at < count * 8; at += 8) {
      const ticks = view.getBigInt64(data + at, true);
      const shift = ticks < firstSafe ? shiftOf(Number(floorDivide(ticks, perSecond)), zone) : 0;
      view.setBigInt64(to + at, ticks + BigInt(shift) * perSecond, true);
    }
  });
  return (values, arena) =>
    arena.heap.kernels.smallestInteger(values.data, values.width, values.count) >= firstSafe
      ? values
      : rebase(values, arena);
}
