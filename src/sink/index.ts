// `lakekit/sink`: Kafka topics into tables or ClickHouse. Everything here is a promise to keep.
export { readSinkConfig, type SinkConfig } from "./config/read-config.ts";
export { createSink } from "./create-sink.ts";
export type { LogEntry, PartitionOffsets, Sink, SinkOptions, SinkTotals } from "./sink.ts";
export type { PlainRecord, RecordFunction } from "./transform/user-function.ts";
