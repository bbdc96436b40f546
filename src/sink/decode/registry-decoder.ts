// Records that name a schema in a registry. The registry says which format they are in.
import { LakeError, messageOf } from "../../core/lake-error.ts";
import { badRecord } from "../model/record.ts";
import { type Datum, NULL_SCHEMA } from "../model/schema.ts";
import type { TargetContext } from "../model/target.ts";
import { avroDecoder } from "./avro.ts";
import { type Decoder, SchemaDoubted, SchemaWanted, type Witness } from "./decoder.ts";
import { jsonSchemaDecoder } from "./json-schema.ts";
import type { Registry, SchemaSource } from "./registry.ts";

type Context = Pick<TargetContext, "log" | "retry">;

interface Options {
  readonly side: "key" | "value";
  readonly numbersUnions: boolean;
  readonly confluent: Registry;
}

const MOST_SCHEMAS = 1000;

/** For the keys or values of one topic, since in another an id may belong to another context. */
export class RegistryDecoder implements Decoder, Witness {
  schema = NULL_SCHEMA;
  decoded = 0;
  readonly #options: Options;
  readonly #context: Context;
  /** A text says why there is no decoder. A schema is proven once a record has fitted it. */
  readonly #byId = new Map<number | string, { readonly decoder: Decoder; isProven: boolean } | string>();

  constructor(options: Options, context: Context) {
    this.#options = options;
    this.#context = context;
  }

  decode(bytes: Uint8Array): Datum {
    if (bytes.length < 5 || bytes[0] !== 0)
      throw badRecord("the record does not start with a schema's id; is the converter the right one?");
    const id = (bytes[1]! << 24) | (bytes[2]! << 16) | (bytes[3]! << 8) | bytes[4]!;
    return this.#decodeWith(id, this.#options.confluent, bytes.subarray(5));
  }

  #decodeWith(id: number, registry: Registry, bytes: Uint8Array): Datum {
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

  async #load(id: number, registry: Registry): Promise<void> {
    if (this.#byId.size >= MOST_SCHEMAS) this.#byId.clear();
    let source: SchemaSource;
    try {
      source = await this.#context.retry("reading a schema", () => registry.load(id));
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
