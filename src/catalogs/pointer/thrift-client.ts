// Calls in Thrift's binary protocol, over a plain socket. A struct keeps every field with its type, so what is read can be
// changed and sent back with nothing lost, whatever the server's version.

import { concatBytes, decodeUtf8, encodeUtf8, littleEndianBytes, readBigEndian, viewOf } from "../../base/bytes.ts";
import { corrupt, unsupported } from "../../base/lake-error.ts";
import { checkLimit, LIMITS, MIB } from "../../base/limits.ts";
import type { Socket } from "../../base/platform/platform.ts";
import { ByteWriter } from "../../files/codecs/byte-writer.ts";

export enum Wire {
  Stop = 0,
  Bool = 2,
  Byte = 3,
  Double = 4,
  I16 = 6,
  I32 = 8,
  I64 = 10,
  Text = 11,
  Struct = 12,
  Map = 13,
  Set = 14,
  List = 15,
}

/** A number of any width is its bytes. A container has the types of its items, and for a map they alternate. */
export type Thrift = { readonly wire: Wire } & (
  | { readonly bytes: Uint8Array }
  | { readonly fields: Fields }
  | { readonly of: readonly Wire[]; readonly items: readonly Thrift[] }
);
export type Fields = Readonly<Record<number, Thrift | undefined>>;

const WIDTHS: Partial<Record<Wire, number>> = {
  [Wire.Bool]: 1,
  [Wire.Byte]: 1,
  [Wire.Double]: 8,
  [Wire.I16]: 2,
  [Wire.I32]: 4,
  [Wire.I64]: 8,
};
const [VERSION, CALL, EXCEPTION] = [0x80010000, 1, 3];
const MOST_REPLY_BYTES = 256 * MIB;

const bigEndian = (value: number, width: number): Uint8Array => littleEndianBytes(BigInt(value), width).reverse();

export const thrift = {
  text: (value: string): Thrift => ({ wire: Wire.Text, bytes: encodeUtf8(value) }),
  int: (value: number): Thrift => ({ wire: Wire.I32, bytes: bigEndian(value, 4) }),
  bool: (value: boolean): Thrift => ({ wire: Wire.Bool, bytes: Uint8Array.of(Number(value)) }),
  struct: (fields: Fields): Thrift => ({ wire: Wire.Struct, fields }),
  list: (wire: Wire, items: readonly Thrift[]): Thrift => ({ wire: Wire.List, of: [wire], items }),
  texts: (map: Readonly<Record<string, string>>): Thrift => ({
    wire: Wire.Map,
    of: [Wire.Text, Wire.Text],
    items: Object.entries(map).flat().map(thrift.text),
  }),
};

/** Each gives nothing, or an empty container, for a field that is absent. */
export const fromThrift = {
  text: (value?: Thrift): string | undefined => (value && "bytes" in value ? decodeUtf8(value.bytes) : undefined),
  int: (value?: Thrift): number | undefined =>
    value && "bytes" in value ? Number(readBigEndian(value.bytes)) : undefined,
  struct: (value?: Thrift): Fields => (value && "fields" in value ? value.fields : {}),
  list: (value?: Thrift): readonly Thrift[] => (value && "items" in value ? value.items : []),
  texts(value?: Thrift): Record<string, string> {
    const items = fromThrift.list(value).map((item) => fromThrift.text(item) ?? "");
    return Object.fromEntries(items.flatMap((key, at) => (at % 2 ? [] : [[key, items[at + 1]!]])));
  },
};

function write(out: ByteWriter, value: Thrift): void {
  if ("bytes" in value) {
    if (value.wire === Wire.Text) out.bytes(bigEndian(value.bytes.length, 4));
    out.bytes(value.bytes);
  } else if ("items" in value) {
    out.bytes(Uint8Array.of(...value.of, ...bigEndian(value.items.length / value.of.length, 4)));
    for (const item of value.items) write(out, item);
  } else {
    for (const [id, field] of Object.entries(value.fields)) {
      if (!field) continue;
      out.bytes(Uint8Array.of(field.wire, ...bigEndian(Number(id), 2)));
      write(out, field);
    }
    out.byte(Wire.Stop);
  }
}

/** It yields how many bytes it needs next, since a reply does not tell its length. */
type Reading<T> = Generator<number, T, Uint8Array>;

function* readCount(): Reading<number> {
  return viewOf(yield 4).getUint32(0);
}

function* read(wire: Wire, depth: number): Reading<Thrift> {
  checkLimit("the nesting of the metastore's reply", depth, LIMITS.nestingDepth);
  if (WIDTHS[wire] || wire === Wire.Text) return { wire, bytes: yield WIDTHS[wire] ?? (yield* readCount()) };
  if (wire === Wire.Struct) {
    const fields: Record<number, Thrift> = {};
    for (let type = (yield 1)[0]!; type !== Wire.Stop; type = (yield 1)[0]!)
      fields[viewOf(yield 2).getInt16(0)] = yield* read(type, depth + 1);
    return { wire, fields };
  }
  if (![Wire.Map, Wire.Set, Wire.List].includes(wire))
    throw corrupt(`the metastore's reply has the unknown type ${wire}`);
  const [of, items]: [Wire[], Thrift[]] = [[...(yield wire === Wire.Map ? 2 : 1)], []];
  for (let left = yield* readCount(); left > 0; left--) for (const type of of) items.push(yield* read(type, depth + 1));
  return { wire, of, items };
}

function* readReply(): Reading<Fields> {
  const head = yield* readCount();
  if (head >>> 16 !== VERSION >>> 16)
    throw corrupt("the reply is not in Thrift's binary protocol; check the catalog's uri");
  yield (yield* readCount()) + 4;
  const fields = fromThrift.struct(yield* read(Wire.Struct, 0));
  if ((head & 255) === EXCEPTION)
    throw unsupported(`the metastore turned the call down (${fromThrift.text(fields[1])})`);
  return fields;
}

/** The reply has the result as field 0, or else one of the method's exceptions. Calls on a socket never overlap. */
export async function callThrift(socket: Socket, method: string, args: Fields): Promise<Fields> {
  const out = new ByteWriter();
  out.bytes(bigEndian(VERSION + CALL, 4));
  for (const part of [thrift.text(method), thrift.int(0), thrift.struct(args)]) write(out, part);
  socket.write(out.written);
  const reading = readReply();
  let [held, total]: [Uint8Array, number] = [new Uint8Array(), 0];
  for (let step = reading.next(); ; ) {
    if (step.done) return step.value;
    total += step.value;
    checkLimit("the size of the metastore's reply", total, MOST_REPLY_BYTES);
    const parts = [held];
    for (let size = held.length; size < step.value; size += parts.at(-1)!.length) parts.push(await socket.read());
    const all = parts.length > 1 ? concatBytes(parts) : held;
    held = all.subarray(step.value);
    step = reading.next(all.subarray(0, step.value));
  }
}
