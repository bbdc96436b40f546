import { checkOptionNames, MIB } from "../api/extension.ts";
import { Config } from "./config/config.ts";
import { mergeConfigs, type SinkConfig } from "./config/read-config.ts";
import { refuseUnsafeKeys } from "./config/unsafe-keys.ts";
import type { Parts } from "./consume.ts";
import { createConverter, shortName } from "./decode/converter.ts";
import { Doubts } from "./doubts.ts";
import { LineSource } from "./line-source.ts";
import { Metrics } from "./metrics.ts";
import type { Source } from "./model/source.ts";
import { type CreateTarget, type Logger, outdated, type TargetContext } from "./model/target.ts";
import { Progress } from "./progress.ts";
import { Rejections } from "./rejections.ts";
import { Retrier } from "./retrier.ts";
import { RunningSink } from "./running-sink.ts";
import type { LogEntry, Sink, SinkOptions } from "./sink.ts";
import { createChain } from "./transform/chain.ts";
import { userTransform } from "./transform/user-function.ts";

const LEVELS = ["debug", "info", "warn", "error"] as const;
const KAFKA_KEYS =
  /^(bootstrap\.servers|topics\.regex|security\.protocol|(ssl|sasl|consumer|errors\.deadletterqueue|iceberg\.kafka)\..*)$/;

function createLogger(config: Config, sink: string, onLog: SinkOptions["onLog"]): Logger {
  const least = LEVELS.indexOf(config.choice("lakekit.log.level", LEVELS, "info"));
  const at =
    (level: LogEntry["level"]): Logger["info"] =>
    (message, fields) => {
      if (LEVELS.indexOf(level) >= least) onLog?.({ time: new Date().toISOString(), level, sink, message, ...fields });
    };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

async function loadTarget(config: Config): Promise<CreateTarget> {
  const has = (pattern: RegExp): boolean => config.keys().some((key) => pattern.test(key));
  const guess = has(/^(hostname|embedded\.path)$/)
    ? "ClickHouse"
    : has(/^iceberg\./)
      ? "Iceberg"
      : has(/^delta\./)
        ? "Delta"
        : "";
  const name = shortName(config.string("connector.class", guess)).replace(/Sink(Connector)?$/, "");
  if (name === "ClickHouse") return (await import("./clickhouse/clickhouse-target.ts")).createClickHouseTarget;
  if (name !== "Iceberg" && name !== "Delta")
    config.fail("connector.class", "must be ClickHouseSinkConnector, IcebergSinkConnector or DeltaSinkConnector");
  return (await import("./lake/lake-target.ts")).lakeTargetFor(name === "Delta" ? "delta" : "iceberg");
}

async function createSource(config: Config, context: TargetContext, input: SinkOptions["input"]): Promise<Source> {
  if (input === undefined) return new (await import("./kafka/kafka-source.ts")).KafkaSource(config, context);
  for (const key of config.keys()) if (KAFKA_KEYS.test(key)) config.verbatim(key);
  return new LineSource(
    input,
    config.list("topics")[0] ?? config.fail("topics", "must name the topic that the input stands for"),
  );
}

async function assemble(config: Config, options: SinkOptions, stopping: AbortSignal): Promise<Parts> {
  const areLines = options.input !== undefined;
  const name = areLines ? config.string("name", "input") : config.required("name");
  const log = createLogger(config, name, options.onLog);
  const metrics = new Metrics(config, name, () => source.lag());
  const retrier = new Retrier(config, log, stopping, (what) => metrics.count("retries", what.replace(/ \d+$/, "")));
  const rejections = new Rejections(config, log, areLines);
  const chain = createChain(config);
  const reject: Parts["pipeline"]["reject"] = (message, stage, cause) => {
    rejections.add(message, stage, cause);
    metrics.count("records_rejected", message.topic);
  };
  let sending = Promise.resolve();
  const context: TargetContext = {
    name,
    log,
    storage: options.storage,
    tracksOffsets: !areLines,
    unwrapsChanges: chain.unwrapsChanges,
    maxColumns: config.integer("lakekit.max.columns", 1000, 1),
    bufferBytes: config.integer("lakekit.buffer.bytes", 64 * MIB, 1),
    topics: () => source.topics,
    isShared: () => source.isShared,
    isInterrupted: () => stopping.aborted || source.isRevoked,
    async commitNotes(positions) {
      if (!(await retrier.run("committing offsets", () => source.commit(positions))))
        throw outdated("the partitions have been shared out again");
    },
    reroutes: chain.reroutes || options.transform !== undefined,
    routeOf: (topic) => (options.transform ? undefined : chain.routeOf(topic)),
    count: (counter, table, amount) => metrics.count(counter, table, amount),
    reject: (message, cause) => reject(message, "TASK_PUT", cause),
    rejectionsSent() {
      const letters = rejections.take();
      if (letters.length > 0)
        sending = sending.then(() => retrier.run("sending dead letters", () => source.sendDeadLetters(letters)));
      return sending;
    },
    retry: (what, action) => retrier.run(what, action),
  };
  const target = (await loadTarget(config))(config, context);
  const source = await createSource(config, context, options.input);
  const keys = createConverter(config, "key", context, areLines);
  const pipeline = {
    keys: chain.readsKeys || target.readsKeys || options.transform ? keys : undefined,
    values: createConverter(config, "value", context, areLines),
    transforms: [
      ...chain.transforms,
      ...target.transforms,
      ...(options.transform ? [userTransform(options.transform)] : []),
    ],
    reject,
    doubts: new Doubts(config, reject),
  };
  const offsetReset = config.choice("consumer.auto.offset.reset", ["earliest", "latest", "none"], "earliest");
  config.ignore(["tasks.max"], "a process reads all of its share; start more processes to divide the work");
  config.ignore(["header.converter"], "headers are passed on as bytes");
  return { source, target, pipeline, context, metrics, retrier, progress: new Progress(config), offsetReset, stopping };
}

/**
 * Reads and checks a connector's config. It connects to nothing yet.
 *
 * @example
 * const sink = await createSink(readSinkConfig("orders.properties"));
 * await sink.run();
 */
export async function createSink(connector: SinkConfig, options: SinkOptions = {}): Promise<Sink> {
  checkOptionNames(options, ["worker", "input", "transform", "storage", "onLog"]);
  const { values, left } = mergeConfigs(connector, options.worker ?? {});
  const [config, stop] = [Config.of(values), new AbortController()];
  const parts = await assemble(config, options, stop.signal);
  const { log } = parts.context;
  refuseUnsafeKeys(config);
  for (const [key, reason] of config.ignored()) log.info("a config key has no effect here", { key, reason });
  if (left.length > 0) log.info("these keys of the worker are about Kafka Connect itself", { keys: left });
  for (const key of config.unread()) log.warn("a config key is not supported, and has no effect", { key });
  return new RunningSink(parts, stop, config.unread());
}
