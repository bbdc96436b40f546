// Thrift's compact protocol, by a description of each struct. Fields that are not described are skipped.
import { decodeUtf8, encodeUtf8 } from "../../base/bytes.ts";
import { corrupt } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { ByteCursor, EndOfInput } from "./byte-cursor.ts";
import type { ByteWriter } from "./byte-writer.ts";

enum Wire {
  Stop,
  True,
  False,
  Byte,
  I16,
  I32,
  I64,
  Double,
  Binary,
  List,
  Set,
  Map,
  Struct,
  Uuid,
}

export interface Thrift<T> {
  /** The types that are accepted, of which the first is written. */
  readonly wires: readonly Wire[];
  /** `wire` is the type in the field's header, and absent for an element of a list. */
  read(cursor: ByteCursor, wire?: Wire): T;
  write(writer: ByteWriter, value: T): void;
}

export type Decoded<T> = T extends Thrift<infer V> ? V : never;

export const bool: Thrift<boolean> = {
  wires: [Wire.True, Wire.False],
  read: (cursor, wire) => (wire ?? cursor.byte()) === Wire.True,
  write: (writer, value) => writer.byte(value ? Wire.True : Wire.False),
};
export const byte: Thrift<number> = {
  wires: [Wire.Byte],
  read: (cursor) => (cursor.byte() << 24) >> 24,
  write: (writer, value) => writer.byte(value),
};
export const integer: Thrift<number> = {
  wires: [Wire.I32, Wire.I64, Wire.I16],
  read: (cursor) => cursor.integer(),
  write: (writer, value) => writer.zigzag(value),
};
export const long: Thrift<number> = { ...integer, wires: [Wire.I64, Wire.I32, Wire.I16] };
/** A view of the input. */
export const binary: Thrift<Uint8Array> = {
  wires: [Wire.Binary],
  read: (cursor) => cursor.take(cursor.varint()),
  write(writer, value) {
    writer.varint(value.length);
    writer.bytes(value);
  },
};
export const string: Thrift<string> = {
  wires: [Wire.Binary],
  read: (cursor) => decodeUtf8(binary.read(cursor)),
  write: (writer, value) => binary.write(writer, encodeUtf8(value)),
};

/** Every element takes a byte at least, which bounds the count before anything is allocated. */
function checkedCount(cursor: ByteCursor, count: number): number {
  if (count > cursor.remaining) throw new EndOfInput();
  return count;
}

function listCount(cursor: ByteCursor, header: number): number {
  return checkedCount(cursor, header >> 4 === 15 ? cursor.varint() : header >> 4);
}

function skipElement(cursor: ByteCursor, wire: Wire, depth: number): void {
  skip(cursor, wire === Wire.True || wire === Wire.False ? Wire.Byte : wire, depth);
}

function skip(cursor: ByteCursor, wire: Wire, depth: number): void {
  if (wire >= Wire.I16 && wire <= Wire.I64) cursor.varint();
  else if (wire === Wire.Binary) cursor.skip(cursor.varint());
  else if (wire === Wire.Byte) cursor.skip(1);
  else if (wire === Wire.Double || wire === Wire.Uuid) cursor.skip(wire === Wire.Double ? 8 : 16);
  else if (wire !== Wire.True && wire !== Wire.False) skipContainer(cursor, wire, depth + 1);
}

function skipContainer(cursor: ByteCursor, wire: Wire, depth: number): void {
  if (depth > LIMITS.nestingDepth) checkLimit("the nesting of Thrift data", depth, LIMITS.nestingDepth);
  if (wire === Wire.Struct) {
    for (let header = cursor.byte(); header !== Wire.Stop; header = cursor.byte()) {
      if (header >> 4 === 0) cursor.varint();
      skip(cursor, header & 15, depth);
    }
  } else if (wire === Wire.List || wire === Wire.Set) {
    const header = cursor.byte();
    for (let left = listCount(cursor, header); left > 0; left--) skipElement(cursor, header & 15, depth);
  } else if (wire === Wire.Map) {
    const count = checkedCount(cursor, cursor.varint());
    const types = count > 0 ? cursor.byte() : 0;
    for (let left = count * 2; left > 0; left--) skipElement(cursor, left % 2 ? types & 15 : types >> 4, depth);
  } else {
    throw corrupt(`the metadata is damaged (unknown Thrift type ${wire})`);
  }
}

export function list<T>(element: Thrift<T>): Thrift<T[]> {
  return {
    wires: [Wire.List],
    read(cursor) {
      const header = cursor.byte();
      const count = listCount(cursor, header);
      if (count > 0 && !element.wires.includes(header & 15)) throw corrupt("the metadata is damaged (wrong list type)");
      const items: T[] = [];
      while (items.length < count) items.push(element.read(cursor));
      return items;
    },
    write(writer, items) {
      writer.byte((Math.min(items.length, 15) << 4) | element.wires[0]!);
      if (items.length >= 15) writer.varint(items.length);
      for (const item of items) element.write(writer, item);
    },
  };
}

/** Skips a struct and decodes it at each use, so that a wide file's columns cost little until and after they are read. */
export function lazy<T>(type: Thrift<T>): Thrift<() => T> {
  return {
    wires: type.wires,
    read(cursor) {
      const { bytes, position } = cursor;
      skip(cursor, Wire.Struct, 0);
      return () => type.read(new ByteCursor(bytes, position));
    },
    write: (writer, value) => type.write(writer, value()),
  };
}

/** A member that is written for other readers. Ours skips it, so that nothing in it can cost time or fail a read. */
export function unread<T>(type: Thrift<T>): Thrift<T | undefined> {
  return { ...type, read: (cursor, wire) => void skip(cursor, wire!, 0) };
}

type Members = Record<string, readonly [id: number, type: Thrift<unknown>]>;
type Struct<M extends Members> = { readonly [K in keyof M]: Decoded<M[K][1]> };
type Optional<M extends Members> = { readonly [K in keyof M]?: Decoded<M[K][1]> | undefined };

/** A union is a struct with no required members. */
export function struct<R extends Members, O extends Members>(
  required: R,
  optional: O,
): Thrift<Struct<R> & Optional<O>> {
  const byId: ({ name: string; type: Thrift<unknown> } | undefined)[] = [];
  for (const [name, [id, type]] of Object.entries({ ...required, ...optional })) byId[id] = { name, type };
  const requiredNames = Object.keys(required);
  return {
    wires: [Wire.Struct],
    read(cursor) {
      const result: Record<string, unknown> = {};
      for (let id = 0, header = cursor.byte(); header !== Wire.Stop; header = cursor.byte()) {
        id = header >> 4 ? id + (header >> 4) : cursor.integer();
        const member = byId[id];
        if (member?.type.wires.includes(header & 15)) result[member.name] = member.type.read(cursor, header & 15);
        else skip(cursor, header & 15, 0);
      }
      for (const name of requiredNames) {
        if (result[name] === undefined) throw corrupt(`the metadata is damaged (${name} is missing)`);
      }
      return result as Struct<R> & Optional<O>;
    },
    write(writer, members) {
      for (let id = 1, last = 0; id < byId.length; id++) {
        const member = byId[id];
        const value = member && (members as Record<string, unknown>)[member.name];
        if (!member || value === undefined) continue;
        // A boolean is told by its header alone.
        const wire = value === false ? Wire.False : member.type.wires[0]!;
        writer.byte(id - last > 15 ? wire : ((id - last) << 4) | wire);
        if (id - last > 15) writer.zigzag(id);
        if (typeof value !== "boolean") member.type.write(writer, value);
        last = id;
      }
      writer.byte(Wire.Stop);
    },
  };
}
