// Records that name a schema in a registry. The registry says which format they are in.

import { concatBytes, decompressBytes, formatUuid, MIB, messageOf } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { badRecord, type Header } from "../model/record.ts";
import { type Datum, NULL_SCHEMA } from "../model/schema.ts";
import type { TargetContext } from "../model/target.ts";
import { avroDecoder } from "./avro.ts";
import { type Decoder, SchemaDoubted, SchemaWanted, type Witness } from "./decoder.ts";
import { jsonSchemaDecoder } from "./json-schema.ts";
import type { SchemaRegistry, SchemaSource } from "./registry.ts";

type Context = Pick<TargetContext, "log" | "retry">;

interface Options {
  readonly side: "key" | "value";
  /** Whether an id in a header counts. It then comes before one at the record's start. */
  readonly readsHeaders: boolean;
  readonly numbersUnions: boolean;
  readonly confluent: SchemaRegistry | undefined;
  readonly glue: SchemaRegistry | undefined;
}

const MOST_SCHEMAS = 1000;
const MOST_RECORD_BYTES = 256 * MIB;
/** A frame's first byte. Confluent's is followed by an id or a UUID, and Glue's by its compression and a UUID. */
const [BY_ID, BY_UUID, GLUE] = [0, 1, 3];
const [UNCOMPRESSED, ZLIB] = [0, 5];
const UUID_BYTES = 16;

/** Between zlib's header and its checksum lies plain DEFLATE. */
const inflate = (bytes: Uint8Array): Uint8Array =>
  decompressBytes("deflate", bytes.subarray(2, -4), MOST_RECORD_BYTES, "a record");

/** For the keys or values of one topic, since in another an id may belong to another context. */
export class RegistryDecoder implements Decoder, Witness {
  schema = NULL_SCHEMA;
  decoded = 0;
  readonly #subject: string;
  readonly #header: string;
  readonly #options: Options;
  #lastUuid = { bytes: new Uint8Array(UUID_BYTES), text: formatUuid(new Uint8Array(UUID_BYTES)) };
  readonly #context: Context;
  /** A text says why there is no decoder. A schema is proven once a record has fitted it. */
  readonly #byId = new Map<number | string, { readonly decoder: Decoder; isProven: boolean } | string>();

  constructor(topic: string, options: Options, context: Context) {
    this.#subject = `${topic}-${options.side}`;
    this.#header = `__${options.side}_schema_id`;
    this.#options = options;
    this.#context = context;
  }

  decode(bytes: Uint8Array, headers: readonly Header[] = []): Datum {
    const { confluent, glue, readsHeaders } = this.#options;
    const header =
      readsHeaders && headers.length > 0 ? headers.findLast(({ name }) => name === this.#header)?.value : undefined;
    // A header holds what would otherwise come first: the id, and for Protobuf the message's indexes.
    const frame = confluent && header ? concatBytes([header, bytes]) : bytes;
    if (confluent && frame[0] === BY_ID && frame.length >= 5) {
      const id = (frame[1]! << 24) | (frame[2]! << 16) | (frame[3]! << 8) | frame[4]!;
      return this.#decodeWith(id, confluent, frame.subarray(5));
    }
    if (confluent && frame[0] === BY_UUID && frame.length >= 1 + UUID_BYTES)
      return this.#decodeWith(this.#uuidAt(frame, 1), confluent, frame.subarray(1 + UUID_BYTES));
    if (
      glue &&
      frame[0] === GLUE &&
      (frame[1] === UNCOMPRESSED || frame[1] === ZLIB) &&
      frame.length >= 2 + UUID_BYTES
    ) {
      const body = frame.subarray(2 + UUID_BYTES);
      return this.#decodeWith(this.#uuidAt(frame, 2), glue, frame[1] === ZLIB ? inflate(body) : body);
    }
    throw badRecord("the record does not start with a schema's id; is the converter the right one?");
  }

  /** Most records have the schema of the one before, which spares spelling it out. */
  #uuidAt(frame: Uint8Array, start: number): string {
    if (this.#lastUuid.bytes.some((byte, at) => byte !== frame[start + at])) {
      const bytes = Uint8Array.from(frame.subarray(start, start + UUID_BYTES));
      this.#lastUuid = { bytes, text: formatUuid(bytes) };
    }
    return this.#lastUuid.text;
  }

  #decodeWith(id: number | string, registry: SchemaRegistry, bytes: Uint8Array): Datum {
    const known = this.#byId.get(id);
    if (!known) throw new SchemaWanted(() => this.#load(id, registry));
    if (typeof known === "string") throw new SchemaDoubted(known, this);
    try {
      const value = known.decoder.decode(bytes);
      this.schema = known.decoder.schema;
      this.decoded++;
      known.isProven = true;
      return value;
    } catch (error) {
      throw known.isProven ? error : new SchemaDoubted(messageOf(error), this);
    }
  }

  async #load(id: number | string, registry: SchemaRegistry): Promise<void> {
    if (this.#byId.size >= MOST_SCHEMAS) this.#byId.clear();
    let source: SchemaSource;
    try {
      source = await this.#context.retry("reading a schema", () => registry.load(id, this.#subject));
    } catch (error) {
      // A registry that is down or refuses us says nothing against the record.
      if (!(error instanceof LakeError) || error.code !== "invalid-input") throw error;
      this.#byId.set(id, error.message);
      setTimeout(() => this.#byId.delete(id), 1000).unref();
      return;
    }
    const compiled = await this.#compile(id, source).then(
      (decoder) => ({ decoder, isProven: false }),
      (error) => `schema ${id} cannot be used: ${messageOf(error)}`,
    );
    this.#byId.set(id, compiled);
  }

  async #compile(id: number | string, source: SchemaSource): Promise<Decoder> {
    if (source.type === "AVRO") return avroDecoder(source);
    if (source.type === "PROTOBUF")
      return (await import("./protobuf.ts")).protobufDecoder(source, this.#options.numbersUnions);
    if (source.type !== "JSON") throw badRecord(`its type is ${source.type}`);
    let isReported = false;
    return jsonSchemaDecoder(source, () => {
      if (!isReported)
        this.#context.log.warn("nested properties that the schema does not declare are dropped", { schema: id });
      isReported = true;
    });
  }
}
