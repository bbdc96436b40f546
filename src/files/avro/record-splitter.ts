// Splits Avro's records into the levels and values of the leaves that are wanted, and skips the rest.

import { encodeUtf8 } from "../../base/bytes.ts";
import { corrupt } from "../../base/lake-error.ts";
import { avroSkipper, forEachItem, readChoice } from "../codecs/avro-decoder.ts";
import type { AvroType } from "../codecs/avro-schema.ts";
import { ByteCursor } from "../codecs/byte-cursor.ts";
import { leavesOf } from "../reader/file-node.ts";
import type { LeafStore } from "./leaf-store.ts";
import type { AvroNode } from "./schema.ts";

/** Reads one value, whose first level has this repetition. */
export type Splitter = (cursor: ByteCursor, repetition: number) => void;

type Stores = ReadonlyMap<number, LeafStore>;

function valueAdder(type: AvroType, store: LeafStore): (cursor: ByteCursor) => void {
  const { width } = store.node;
  switch (type.kind) {
    case "int":
    case "long":
      return (cursor) => store.addInteger(cursor);
    case "boolean":
      return (cursor) => {
        if (cursor.bytes[cursor.position]! > 1) throw corrupt("an Avro boolean is neither 0 nor 1");
        store.addBytes(cursor, 1);
      };
    case "enum": {
      const symbols = type.symbols.map(encodeUtf8);
      return (cursor) => {
        const symbol = readChoice(cursor, symbols);
        store.addBytes(new ByteCursor(symbol), symbol.length);
      };
    }
    // Such a leaf is only ever asked where its parent is null.
    case "union":
      return avroSkipper(type);
    default:
      if (width || (type.kind === "bytes" && type.size === 0)) return (cursor) => store.addBytes(cursor, width);
      return (cursor) => store.addBytes(cursor, cursor.integer());
  }
}

function addLevels(below: readonly LeafStore[], definition: number, repetition: number): void {
  for (let at = 0; at < below.length; at++) below[at]!.addLevel(definition, repetition);
}

/** For a value that is not null. */
function presentSplitter({ node, type, children }: AvroNode, below: readonly LeafStore[], stores: Stores): Splitter {
  const { definition, repetition: outer } = node.levels;
  if (node.kind === "leaf") {
    const store = below[0]!;
    const add = valueAdder(type, store);
    return (cursor, repetition) => {
      store.addLevel(definition, repetition);
      add(cursor);
    };
  }
  const parts = recordSplitter(children, stores);
  if (node.kind === "struct") return parts;
  return (cursor, repetition) => {
    let items = 0;
    forEachItem(cursor, () => parts(cursor, items++ === 0 ? repetition : outer + 1));
    if (items === 0) addLevels(below, definition, repetition);
  };
}

function nodeSplitter(avro: AvroNode, stores: Stores): Splitter {
  const { node, declared, type } = avro;
  const below = leavesOf(node).flatMap(({ index }) => stores.get(index) ?? []);
  if (below.length === 0) return avroSkipper(declared);
  const absent: Splitter = (_, repetition) => addLevels(below, node.levels.definition - 1, repetition);
  const present = type.kind === "null" ? absent : presentSplitter(avro, below, stores);
  if (declared.kind !== "union" || declared === type) return present;
  const branches = declared.branches.map(({ kind }) => (kind === "null" ? absent : present));
  return (cursor, repetition) => readChoice(cursor, branches)(cursor, repetition);
}

/** `stores` are by the index of their leaf. */
export function recordSplitter(fields: readonly AvroNode[], stores: Stores): Splitter {
  const splitters = fields.map((field) => nodeSplitter(field, stores));
  return (cursor, repetition) => {
    for (let at = 0; at < splitters.length; at++) splitters[at]!(cursor, repetition);
  };
}
