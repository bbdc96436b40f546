// A zone's offsets come from the runtime's own database. Only the offset passes through a number, never the time.
import { remember } from "../../base/remember.ts";
import { floorDivide } from "../../base/scalar.ts";
import { MICROS } from "../../expr/interval.ts";
import { invalidValue, quoted } from "./operation.ts";

/** The range of a `Date`, in seconds. */
const FARTHEST = 8.64e12;
const KEPT = 10_000;
const zones = new Map<string, (micros: bigint) => bigint>();

function openZone(timeZone: string): (micros: bigint) => bigint {
  let format: Intl.DateTimeFormat;
  try {
    format = new Intl.DateTimeFormat("en", { timeZone, year: "numeric", timeZoneName: "longOffset" });
  } catch {
    throw invalidValue(`${quoted(timeZone)} is not a time zone; give one such as Europe/Berlin`);
  }
  const lookUp = (micros: bigint): bigint => {
    const at = Math.max(-FARTHEST, Math.min(FARTHEST, Number(floorDivide(micros, MICROS.second))));
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT(?:([+-])(\d+):(\d+)(?::(\d+))?)?/.exec(
      format.format(at * 1000),
    )!;
    return (
      BigInt((Number(hours) * 60 + Number(minutes)) * 60 + Number(seconds)) *
      (sign === "-" ? -MICROS.second : MICROS.second)
    );
  };
  const byDay = new Map<bigint, bigint>();
  const atStartOf = (day: bigint): bigint => remember(byDay, day, () => lookUp(day * MICROS.day));
  return (micros) => {
    if (byDay.size > KEPT) byDay.clear();
    const day = floorDivide(micros, MICROS.day);
    return atStartOf(day) === atStartOf(day + 1n) ? atStartOf(day) : lookUp(micros);
  };
}

function offsetsOf(zone: string): (micros: bigint) => bigint {
  return remember(zones, zone.toLowerCase(), () => openZone(zone));
}

export function toLocal(zone: string, instant: bigint): bigint {
  return instant + offsetsOf(zone)(instant);
}

/** A time that the clocks show twice is the later one, and one that they skip counts from before the change. */
export function fromLocal(zone: string, local: bigint): bigint {
  const offsetAt = offsetsOf(zone);
  const after = offsetAt(local + MICROS.day);
  return local - (offsetAt(local - after) === after ? after : offsetAt(local - MICROS.day));
}
