// The process as the command sees it: its terminal, its pipes and the file that it writes.
import {
  closeSync,
  fchmodSync,
  fstatSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

const STDOUT = 1;
const STDERR = 2;
/** After a plain `stat` of a pipe, Node's `require` stops following links, and so cannot find a package that pnpm installed. */
const APART = { bigint: true } as const;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface Sink {
  write(chunk: Uint8Array): Promise<void>;
  /** Makes what was written appear. */
  commit(): void;
  /** Removes it, unless it was committed. It is always called last. */
  discard(): void;
}

export function errorCodeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** The width of the terminal that a stream goes to, if it goes to one. */
export function terminalWidth(stream: "stdout" | "stderr"): number | undefined {
  // Touching process.stdout loads Node's whole network stack.
  const isDevice = fstatSync(stream === "stdout" ? STDOUT : STDERR, APART).isCharacterDevice();
  return isDevice && process[stream].isTTY ? process[stream].columns || 80 : undefined;
}

export function writeError(text: string): void {
  process.stderr.on("error", ignore).write(text, () => process.stderr.off("error", ignore));
}

function ignore(): void {}

export function standardInput(): AsyncIterable<Uint8Array> | undefined {
  return process.stdin.isTTY ? undefined : process.stdin;
}

/** Writes directly while that works, and through the stream if the descriptor is a terminal or will not block. */
export function standardOutput(): Sink {
  let direct = terminalWidth("stdout") === undefined;
  return {
    async write(chunk) {
      let done = 0;
      try {
        while (direct && done < chunk.length) done += writeSync(STDOUT, chunk, done);
      } catch (error) {
        if (errorCodeOf(error) !== "EAGAIN") throw error;
        direct = false;
      }
      if (done === chunk.length) return;
      if (!process.stdout.listeners("error").includes(ignore)) process.stdout.on("error", ignore);
      await new Promise<void>((resolve, reject) =>
        process.stdout.write(chunk.subarray(done), (error) => (error ? reject(error) : resolve())),
      );
    },
    commit() {},
    discard() {},
  };
}

/** Writes beside `path` and renames at the end, so that a failure or a signal leaves the old file or none. */
export function fileOutput(path: string): Sink {
  const existing = statSync(path, { ...APART, throwIfNoEntry: false });
  // A device or a pipe cannot be replaced, and a link should stay one.
  const inPlace = existing !== undefined && !existing.isFile();
  const target = existing && !inPlace ? realpathSync(path) : path;
  const temporary = join(dirname(target), `.${basename(target).slice(0, 100)}.${process.pid}.tmp`);
  const onSignal = (signal: NodeJS.Signals): void => {
    discard();
    process.kill(process.pid, signal);
  };
  // Listening starts before the file exists. Opening a pipe may block, and then a signal must still end the process.
  for (const signal of inPlace ? [] : SIGNALS) process.on(signal, onSignal);
  let isOpen = false;
  const close = (): void => {
    if (!isOpen) return;
    isOpen = false;
    closeSync(descriptor);
  };
  const discard = (): void => {
    close();
    if (!inPlace) rmSync(temporary, { force: true });
    for (const signal of SIGNALS) process.off(signal, onSignal);
  };
  const descriptor = inPlace ? openSync(path, "w") : openSync(temporary, "wx");
  isOpen = true;
  if (existing && !inPlace) fchmodSync(descriptor, Number(existing.mode));
  return {
    async write(chunk) {
      for (let done = 0; done < chunk.length; ) done += writeSync(descriptor, chunk, done);
    },
    commit() {
      close();
      if (!inPlace) renameSync(temporary, target);
    },
    discard,
  };
}
