import { type EncodeFormat, LakeError, type Row, type RowStream } from "../api/index.ts";
import { clearProgress, formatCount, harmless, UsageError, writeNote } from "./messages.ts";
import { errorCodeOf, fileOutput, type Sink, standardOutput, terminalWidth } from "./process.ts";

export const FORMATS = ["table", "csv", "jsonl", "arrow", "parquet"] as const;
type Format = (typeof FORMATS)[number];

export interface OutputFlags {
  format?: Format;
  output?: string;
  escapeFormulas?: boolean;
}

export interface Destination {
  readonly format: EncodeFormat | "table";
  readonly file: string | undefined;
  /** Set when the rows go to a terminal. */
  readonly width: number | undefined;
  readonly escapeFormulas: boolean | undefined;
}

const EXTENSIONS = new Map<string, Format>([
  ["txt", "table"],
  ["csv", "csv"],
  ["jsonl", "jsonl"],
  ["ndjson", "jsonl"],
  ["json", "jsonl"],
  ["arrow", "arrow"],
  ["arrows", "arrow"],
  ["ipc", "arrow"],
  ["parquet", "parquet"],
]);
export const TERMINAL_ROWS = 100;
/** Outside a terminal, a table is laid out this many rows at a time. */
const PAGE_ROWS = 1000;

const encoder = new TextEncoder();

/** Checked before a table is opened. */
export function destinationOf({ format: given, output, escapeFormulas }: OutputFlags): Destination {
  const file = output === "-" ? undefined : output;
  const width = file === undefined ? terminalWidth("stdout") : undefined;
  const format =
    given ??
    (file === undefined
      ? width
        ? "table"
        : "jsonl"
      : EXTENSIONS.get(file.slice(file.lastIndexOf(".") + 1).toLowerCase()));
  if (!format) throw new UsageError(`cannot tell the format of ${file} from its name; add --format`);
  if ((format === "arrow" || format === "parquet") && width)
    throw new UsageError(`${format} is binary and would garble the terminal; add -o FILE or a pipe`);
  return { format, file, width, escapeFormulas };
}

/** `mostRows` applies on a terminal. */
async function* tableChunks(
  stream: RowStream,
  { width }: Destination,
  mostRows: number,
  notes: string[],
): AsyncGenerator<Uint8Array> {
  const { TerminalTable } = await import("./terminal-table.ts");
  let table: InstanceType<typeof TerminalTable> | undefined;
  let page: Row[] = [];
  let count = 0;
  const flush = (): Uint8Array => {
    const isFirst = !table;
    table ??= new TerminalTable(stream.columns, page, width);
    const text = (isFirst ? table.header() : "") + table.body(page);
    page = [];
    return encoder.encode(text);
  };
  for await (const row of stream.rows({ json: true })) {
    if (width && count++ === mostRows) {
      notes.push(`Only the first ${mostRows} rows are shown. For more, use --format csv or jsonl, or -o FILE.`);
      break;
    }
    if (page.push(row) === PAGE_ROWS) yield flush();
  }
  yield flush();
  const hidden = stream.columns.slice(table!.shownColumns).map(({ name }) => name);
  if (hidden.length > 0)
    notes.push(
      `No room for ${formatCount(hidden.length, "more column")}: ${hidden.slice(0, 20).join(", ")}${hidden.length > 20 ? ", …" : ""}`,
    );
}

async function* harmlessChunks(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const decoder = new TextDecoder();
  for await (const chunk of chunks) yield encoder.encode(harmless(decoder.decode(chunk, { stream: true }), true));
}

async function writing<T>(file: string | undefined, write: () => T | Promise<T>): Promise<T> {
  try {
    return await write();
  } catch (cause) {
    if (errorCodeOf(cause) === "EPIPE") throw cause;
    const reason =
      errorCodeOf(cause) === "ENOENT"
        ? "its folder does not exist"
        : (cause as Error).message.replace(/, \w+( '.*)?$/s, "");
    throw new LakeError("io", `cannot be written (${reason})`, { file: file ?? "standard output", cause });
  }
}

async function writeChunks(chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>, file?: string): Promise<void> {
  const sink: Sink = await writing(file, () => (file === undefined ? standardOutput() : fileOutput(file)));
  const sharesTerminal = file === undefined && terminalWidth("stdout") !== undefined;
  try {
    for await (const chunk of chunks) {
      if (sharesTerminal) clearProgress();
      await writing(file, () => sink.write(chunk));
    }
    await writing(file, () => sink.commit());
  } finally {
    sink.discard();
  }
}

export function writeText(text: string, file?: string): Promise<void> {
  return writeChunks([encoder.encode(text)], file);
}

export async function writeRows(stream: RowStream, destination: Destination, mostRows = TERMINAL_ROWS): Promise<void> {
  const { format, file, width, escapeFormulas } = destination;
  const notes: string[] = [];
  const chunks =
    format === "table"
      ? tableChunks(stream, destination, mostRows, notes)
      : stream.encode(format, { escapeFormulas, release: true });
  await writeChunks(width && format !== "table" ? harmlessChunks(chunks) : chunks, file);
  for (const note of notes) writeNote(note);
}
