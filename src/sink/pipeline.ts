import type { Converter } from "./decode/converter.ts";
import { SchemaDoubted, SchemaWanted } from "./decode/decoder.ts";
import type { Doubts } from "./doubts.ts";
import type { Message, RecordBatch, SinkRecord } from "./model/record.ts";
import { NULL_SCHEMA } from "./model/schema.ts";
import type { MessageBatch } from "./model/source.ts";
import type { Transform } from "./transform/transform.ts";

export interface Pipeline {
  /** Absent if nothing reads keys. */
  readonly keys: Converter | undefined;
  readonly values: Converter;
  readonly transforms: readonly Transform[];
  readonly doubts: Doubts;
  reject(message: Message, stage: string, cause: unknown): void;
}

/** Decodes and transforms from `from` on. It stops at a message whose schema must be fetched, and says where. */
function advance(
  pipeline: Pipeline,
  batch: MessageBatch,
  from: number,
  records: SinkRecord[],
): [number, SchemaWanted] | undefined {
  const { topic, messages } = batch;
  const { transforms } = pipeline;
  const [keys, values] = [pipeline.keys?.decoderFor(topic), pipeline.values.decoderFor(topic)];
  for (let at = from; at < messages.length; at++) {
    const message = messages[at]!;
    let stage = "KEY_CONVERTER";
    try {
      const key = keys && message.key ? keys.decode(message.key, message.headers) : null;
      const keySchema = key === null ? NULL_SCHEMA : keys!.schema;
      stage = "VALUE_CONVERTER";
      const value = message.value ? values.decode(message.value, message.headers) : null;
      const record = {
        message,
        topic,
        keySchema,
        key,
        valueSchema: value === null ? NULL_SCHEMA : values.schema,
        value,
        change: undefined,
      };
      stage = "TRANSFORMATION";
      let passed = 0;
      while (passed < transforms.length && transforms[passed]!(record)) passed++;
      if (passed === transforms.length) records.push(record);
    } catch (error) {
      if (error instanceof SchemaWanted) return [at, error];
      if (error instanceof SchemaDoubted) pipeline.doubts.add(message, stage, error);
      else pipeline.reject(message, stage, error);
    }
  }
  return undefined;
}

export async function decodeBatch(pipeline: Pipeline, batch: MessageBatch): Promise<RecordBatch> {
  const records: SinkRecord[] = [];
  for (let stop = advance(pipeline, batch, 0, records); stop; stop = advance(pipeline, batch, stop[0], records))
    await stop[1].load();
  const { topic, partition, nextOffset, bytes } = batch;
  return { topic, partition, records, nextOffset, bytes };
}
