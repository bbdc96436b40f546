// From the bytes of a key or value to a datum with a schema. A record that cannot be decoded is a bad record, whose
// error never quotes its values.
import { LIMITS } from "../../api/extension.ts";
import { jsonText } from "../model/json-text.ts";
import { badRecord, type Header } from "../model/record.ts";
import { type Datum, defineSchema, type Schema } from "../model/schema.ts";
import { utf8At } from "../node.ts";

/** Turns the bytes of a key or value into a datum. */
export interface Decoder {
  /** The schema of what `decode` last gave. */
  readonly schema: Schema;
  /** Throws a `SchemaWanted` if it cannot go on without I/O. */
  decode(bytes: Uint8Array, headers?: readonly Header[]): Datum;
}

export class SchemaWanted {
  /** After this, the same call does not throw it again. */
  readonly load: () => Promise<void>;

  constructor(load: () => Promise<void>) {
    this.load = load;
  }
}

/** Counts the keys or values of one topic that were decoded with a registry's schemas. */
export interface Witness {
  readonly decoded: number;
}

/** Thrown for a record that is bad only if the registry is the right one. */
export class SchemaDoubted {
  readonly cause: string;
  readonly witness: Witness;

  constructor(cause: string, witness: Witness) {
    this.cause = cause;
    this.witness = witness;
  }
}

/** A schema, and how its values are made from what a format's own parser gives. */
export interface Mapping<Source> {
  readonly schema: Schema;
  read(source: Source): Datum;
}

export function textOf(bytes: Uint8Array, start = 0, end = bytes.length): string {
  const text = utf8At(bytes, start, end);
  if (text === undefined) throw badRecord("a text is not valid UTF-8");
  return text;
}

export function checkDepth(depth: number): void {
  if (depth > LIMITS.nestingDepth) throw badRecord(`the record is nested deeper than ${LIMITS.nestingDepth} levels`);
}

const JSON_TEXT = defineSchema({ type: "json", optional: true });
let recursion = 0;

/** Where a type contains itself no columns could hold it, so from there on it is JSON text. */
export function recursiveMapping<Source>(whole: () => Mapping<Source>): Mapping<Source> {
  return {
    schema: JSON_TEXT,
    read(source) {
      try {
        checkDepth(++recursion);
        const value = whole().read(source);
        return value === null || value === undefined ? value : jsonText(whole().schema, value);
      } finally {
        recursion--;
      }
    },
  };
}
