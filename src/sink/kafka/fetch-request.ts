// Kafka's Fetch request. The client's own parser would decode every record, so this one leaves them as they came.
import { kafka } from "./client.ts";
import type { AbortedTransaction } from "./record-batch.ts";

export interface Fetched {
  /** Its id from `FETCHES_BY_ID` on, and before that its name. */
  readonly topic: string;
  readonly partition: number;
  readonly errorCode: number;
  readonly ends: readonly [uncommitted: number, committed: number];
  readonly aborted: readonly AbortedTransaction[];
  readonly records: Uint8Array;
}

const FETCH = 1;
/** The versions that changed the reply. */
const [LOG_START, SESSIONS, READ_REPLICA, COMPACT] = [5, 7, 11, 12];
export const FETCHES_BY_ID = 13;

function parseFetch(_id: number, _key: number, version: number, chunks: kafka.Reader): Fetched[] {
  const whole = chunks.buffer.buffer;
  const isCompact = version >= COMPACT;
  const reader = kafka.Reader.from(whole).skip(4);
  const list = <T>(read: () => T): T[] => reader.readNullableArray(read, isCompact, isCompact) ?? [];
  const long = (): number => Number(reader.readInt64());
  if (version >= SESSIONS) {
    const errorCode = reader.readInt16();
    if (errorCode !== 0) throw new kafka.ProtocolError(errorCode);
    reader.skip(4);
  }
  return list(() => {
    const topic = version >= FETCHES_BY_ID ? reader.readUUID() : reader.readString(isCompact);
    return list((): Fetched => {
      const [partition, errorCode, high, stable] = [reader.readInt32(), reader.readInt16(), long(), long()];
      if (version >= LOG_START) reader.skip(8);
      const aborted = list(() => ({ producerId: reader.readInt64(), firstOffset: long() }));
      if (version >= READ_REPLICA) reader.skip(4);
      const size = Math.max(0, isCompact ? reader.readUnsignedVarInt() - 1 : reader.readInt32());
      const records = new Uint8Array(whole.buffer, whole.byteOffset + reader.skip(size).position - size, size);
      return { topic, partition, errorCode, ends: [high, stable], aborted, records };
    });
  }).flat();
}

/** Version 4 is the first with transactions. */
export const FETCH_VERSIONS = [
  kafka.fetchV4,
  kafka.fetchV5,
  kafka.fetchV6,
  kafka.fetchV7,
  kafka.fetchV8,
  kafka.fetchV9,
  kafka.fetchV10,
  kafka.fetchV11,
  kafka.fetchV12,
  kafka.fetchV13,
  kafka.fetchV14,
  kafka.fetchV15,
  kafka.fetchV16,
  kafka.fetchV17,
].map(({ api: { version }, createRequest }) =>
  kafka.createAPI<Parameters<typeof kafka.fetchV13.createRequest>, Fetched[]>(
    FETCH,
    version,
    createRequest,
    parseFetch,
    version >= COMPACT,
    version >= COMPACT,
  ),
);
