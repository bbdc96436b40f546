import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { toEpochDay } from "../../base/temporal.ts";
import { BatchBudget } from "../../columns/batch-budget.ts";
import { Arena } from "../../columns/kernels/arena.ts";
import type { Heap } from "../../columns/kernels/heap.ts";
import { ValueBuffer } from "../../columns/value-buffer.ts";
import { TimeZone } from "../codecs/time-zone.ts";
import type { ReadTarget } from "../reader/data-file.ts";
import type { Decoding } from "../reader/decoding.ts";
import type { LeafNode } from "../reader/file-node.ts";
import { dictionaryOf } from "../reader/leaf-batch.ts";
import { PhysicalType } from "../reader/physical-type.ts";
import type { ByteStream } from "./byte-stream.ts";
import { drain, type RunReader } from "./run-reader.ts";
import type { OrcColumn } from "./schema.ts";
import type { Stripe } from "./stripe.ts";

const DECIMAL_BYTES = 20;
const DAY_SECONDS = 86_400;
const EPOCH_SECONDS = toEpochDay(2015, 1, 1) * DAY_SECONDS;
const JULIAN_EPOCH_DAY = 2_440_588;

export interface ValueReader {
  /** In the order of their positions in the row index. */
  readonly streams: readonly (ByteStream | RunReader)[];
  /** Appends values that are not null. */
  read(count: number, target: ReadTarget): Decoding<void>;
}

/** Values of a fixed width, which `write` puts at an address. */
function fixed(streams: ValueReader["streams"], write: (count: number, to: number) => Decoding<unknown>): ValueReader {
  return {
    streams,
    *read(count, { batch: { values } }) {
      yield* write(count, values.reserveData(count * values.width));
      values.count += count;
    },
  };
}

function* readStrings(
  data: ByteStream,
  lengths: RunReader,
  count: number,
  into: ValueBuffer,
  budget: BatchBudget,
): Decoding<void> {
  const { kernels } = into.heap;
  const sizes = yield* lengths.take(count);
  const size = kernels.sumUnsigned(sizes, count);
  budget.charge(size);
  yield* data.copy(size, into.reserveData(size));
  kernels.appendOffsets(sizes, count, into.reserveOffsets(count));
  into.count += count;
}

function* openDictionary(stripe: Stripe, id: number, entries: number): Decoding<ValueReader> {
  const { heap } = stripe.arena;
  checkLimit("the number of entries in a dictionary", entries, LIMITS.pageValues);
  const [buffer, budget, passing] = [new ValueBuffer(stripe.arena, 0), new BatchBudget(), new Arena(heap)];
  budget.start(1, 0);
  yield* readStrings(
    stripe.stream(id, "dictionary", passing),
    stripe.runs(id, "length", "unsigned", passing),
    entries,
    buffer,
    budget,
  );
  passing.release();
  const dictionary = dictionaryOf(buffer.values, stripe.arena);
  const indexes = stripe.runs(id, "data", "unsigned");
  return {
    streams: [indexes],
    *read(count, { batch }) {
      const from = yield* indexes.take(count);
      if (!heap.kernels.narrowIndexes(from, count, entries, batch.indexes.reserveData(count * 4)))
        throw corrupt("an index points outside the dictionary");
      batch.indexes.count += count;
      batch.dictionary = dictionary;
    },
  };
}

/** From instants to what the writer's clock showed. */
function toWallClock(zone: TimeZone, at: number, count: number, { view }: Heap): void {
  for (const end = at + count * 12; at < end; at += 12) {
    const [nanos, day] = [Number(view.getBigInt64(at, true)), view.getInt32(at + 8, true)];
    const offset = zone.legacyOffsetAt((day - JULIAN_EPOCH_DAY) * DAY_SECONDS + Math.floor(nanos / 1e9));
    const days = Math.floor((nanos + offset * 1e9) / (DAY_SECONDS * 1e9));
    view.setBigInt64(at, BigInt(nanos + (offset - days * DAY_SECONDS) * 1e9), true);
    view.setInt32(at + 8, day + days, true);
  }
}

/** A plain timestamp counts from the start of 2015 in its writer's time zone, and an instant from then in UTC. */
function openTimestamps(stripe: Stripe, { id, kind }: OrcColumn): ValueReader {
  const { heap } = stripe.arena;
  const zone = kind === "instant" ? undefined : TimeZone.unlessUtc(stripe.timeZone);
  const epoch = BigInt(EPOCH_SECONDS - (zone?.offsetOfLocal(EPOCH_SECONDS) ?? 0));
  const [seconds, nanos] = [stripe.runs(id, "data", "signed"), stripe.runs(id, "secondary", "unsigned")];
  return fixed([seconds, nanos], function* (count, to) {
    heap.kernels.joinTimestamps(yield* seconds.take(count), yield* nanos.take(count), count, epoch, to);
    if (zone) toWallClock(zone, to, count, heap);
  });
}

export function* openValues(
  stripe: Stripe,
  column: OrcColumn,
  { type, physical, width }: LeafNode,
): Decoding<ValueReader> {
  const { id } = column;
  const { heap } = stripe.arena;
  const { entries } = stripe.encodingOf(id);
  if (entries !== undefined) {
    if (physical !== PhysicalType.BYTE_ARRAY) throw corrupt(`a column of the ORC type ${column.kind} has a dictionary`);
    return yield* openDictionary(stripe, id, entries);
  }
  if (type.kind === "timestamp") return openTimestamps(stripe, column);
  if (physical === PhysicalType.INT64 || physical === PhysicalType.BOOLEAN) {
    const runs = stripe.runs(id, "data", width === 8 ? "signed" : type.kind === "boolean" ? "boolean" : "byte");
    return fixed([runs], function* (count, to) {
      const from = yield* runs.take(count);
      heap.bytes.copyWithin(to, from, from + count * width);
    });
  }
  const data = stripe.stream(id, "data");
  if (type.kind === "float") return fixed([data], (count, to) => data.copy(count * width, to));
  if (type.kind === "decimal") {
    const scales = stripe.runs(id, "secondary", "signed");
    return fixed([data, scales], function* (count, to) {
      const stored = yield* scales.take(count);
      yield* drain(data, count, DECIMAL_BYTES, (stop, done) =>
        heap.kernels.readDecimals(data.at, stop, data.end, to + done * 16, count - done, stored + done * 8, type.scale),
      );
    });
  }
  const lengths = stripe.runs(id, "length", "unsigned");
  return {
    streams: [data, lengths],
    read: (count, { batch, budget }) => readStrings(data, lengths, count, batch.values, budget),
  };
}
