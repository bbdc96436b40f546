import { type Command, Option } from "commander";
import { LakeError } from "../api/index.ts";
import type { LogEntry, Sink } from "../sink/index.ts";
import { UsageError, writeNote } from "./messages.ts";
import { writeText } from "./output.ts";
import { standardInput, terminalWidth } from "./process.ts";

interface SinkFlags {
  readonly worker?: string;
  readonly input?: string;
  readonly check?: boolean;
  readonly offsets?: boolean;
  readonly startFrom?: string;
  readonly untilIdle?: boolean;
}

const SIGNALS = ["SIGINT", "SIGTERM"] as const;

/** A JSON object a line, or on a terminal its values as text. */
function writeLog(entry: LogEntry): void {
  const { time, level, sink: _, message, ...details } = entry;
  const pairs = Object.entries(details).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
  writeNote(
    terminalWidth("stderr")
      ? [time.slice(11, 19), level.padEnd(5), message, ...pairs].join(" ")
      : JSON.stringify(entry),
  );
}

/** The first signal asks for a clean stop. A second finds no listener, and ends the process. */
async function runUntilSignal(sink: Sink, untilIdle: boolean | undefined): Promise<void> {
  const stop = new AbortController();
  const onSignal = (): void => {
    for (const signal of SIGNALS) process.off(signal, onSignal);
    stop.abort();
  };
  for (const signal of SIGNALS) process.on(signal, onSignal);
  await sink.run({ untilIdle, signal: stop.signal }).finally(onSignal);
}

async function runSink(path: string, flags: SinkFlags): Promise<void> {
  const { createSink, readSinkConfig } = await import("../sink/index.ts");
  const input = flags.input === "-" ? standardInput() : flags.input;
  if (flags.input === "-" && !input) throw new UsageError("--input - reads a pipe, but standard input is a terminal");
  const worker = flags.worker === undefined ? undefined : readSinkConfig(flags.worker);
  const sink = await createSink(readSinkConfig(path), { worker, input, onLog: writeLog });
  try {
    if (flags.check) {
      await sink.check();
      const unsupported =
        sink.unsupportedKeys.length > 0 ? ` These keys are not supported: ${sink.unsupportedKeys.join(", ")}.` : "";
      writeNote(`The config is valid, and its connections work.${unsupported}`);
    } else if (flags.offsets) {
      const lines = (await sink.offsets()).map(
        (offsets) => `${JSON.stringify(offsets, (_, value) => value ?? null)}\n`,
      );
      await writeText(lines.join(""));
    } else if (flags.startFrom === undefined) await runUntilSignal(sink, flags.untilIdle);
    else await sink.startFrom(flags.startFrom);
  } finally {
    await sink.close();
    if (flags.input === "-") process.stdin.destroy();
  }
}

export function addSinkCommand(program: Command): void {
  const alone = (flag: string, help: string, ...others: string[]): Option =>
    new Option(flag, help).conflicts(["untilIdle", ...others]);
  program
    .command("sink")
    .description("land Kafka topics in ClickHouse, Iceberg or Delta")
    .argument("<config>", "a connector's config, as JSON or .properties")
    .option("--worker <file>", "a Connect worker's properties, for brokers and converters")
    .option("--input <file>", "read JSON Lines in place of Kafka; - is standard input")
    .option("--until-idle", "exit once all that the topics hold is stored")
    .addOption(alone("--check", "check the config and its connections, and exit", "offsets", "startFrom"))
    .addOption(alone("--offsets", "show where each partition would be read from, and exit", "input", "startFrom"))
    .addOption(
      alone(
        "--start-from <place>",
        "set the offsets, and exit: earliest, latest, group, a time, or topic:0=120,...",
        "input",
      ),
    )
    .action((path: string, flags: SinkFlags) =>
      runSink(path, flags).catch((error) => {
        // The sink is loaded from the library's bundle, which has a LakeError of its own.
        throw error?.name === "LakeError" ? new LakeError(error.code, error.reason, error) : error;
      }),
    );
}
