import { hasMagic } from "../../base/bytes.ts";
import { LakeError, unsupported } from "../../base/lake-error.ts";
import { headOf, type InputFile } from "./input-file.ts";
import type { InputFormat, InputOptions } from "./input-options.ts";
import { optionName } from "./misfit.ts";
import type { Part } from "./part.ts";

const MAGIC_BYTES = 8;
const BINARY_FORMATS = [
  ["PAR1", "parquet"],
  ["ARROW1", "arrow"],
  ["\xff\xff\xff\xff", "arrow"],
] as const;
const FOREIGN_FORMATS = [
  ["PK\x03\x04", "a ZIP archive or a workbook; save or extract it as CSV"],
  ["\xd0\xcf\x11\xe0", "a workbook; save it as CSV"],
  ["\x28\xb5\x2f\xfd", "compressed with zstd; decompress it into standard input"],
] as const;
const EXTENSIONS: readonly (readonly [RegExp, InputFormat])[] = [
  [/\.(parquet|parq|pq)$/i, "parquet"],
  [/\.(arrows?|ipc|feather)$/i, "arrow"],
  [/\.(csv|tsv|tab|psv|txt)(\.gz)?$/i, "csv"],
  [/\.(jsonl?|ndjson)(\.gz)?$/i, "jsonl"],
];

export function formatByName(name: string): InputFormat | undefined {
  return EXTENSIONS.find(([pattern]) => pattern.test(name))?.[1];
}

function formatOf({ name }: InputFile, head: Uint8Array, given: InputFormat | undefined): InputFormat {
  const foreign = FOREIGN_FORMATS.find(([magic]) => hasMagic(head, 0, magic));
  if (foreign) throw unsupported(`this is ${foreign[1]}`, name);
  const format = given ?? BINARY_FORMATS.find(([magic]) => hasMagic(head, 0, magic))?.[1] ?? formatByName(name);
  if (format) return format;
  const option = optionName("format").replace("--", "--input-");
  throw new LakeError("invalid-argument", `cannot tell the format; give ${option}`, { file: name });
}

/** Reads just enough of a file to know what it is. Each format's code is loaded on first use. */
export async function filePart(file: InputFile, options: InputOptions, signal: AbortSignal | undefined): Promise<Part> {
  const head = (await headOf(file.chunks("look", signal), MAGIC_BYTES)).slice(0, MAGIC_BYTES);
  const format = formatOf(file, head, options.format);
  if (format === "parquet") return (await import("./parquet-part.ts")).parquetPart(file, signal);
  if (format === "arrow") return (await import("./ipc-part.ts")).ipcPart(file, head, signal);
  return (await import("./text/text-part.ts")).textPart(file, format, options);
}
