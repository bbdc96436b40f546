// The options of the commands that take rows from files.

import { type Command, InvalidArgumentError, Option } from "commander";
import { type FileInput, type InputOptions, readInput } from "../api/index.ts";
import { collect, type StorageFlags, storageOptionsOf, wholeNumber } from "./flags.ts";
import { UsageError } from "./messages.ts";
import { standardInput } from "./process.ts";
import { rejectsInto } from "./rejects-file.ts";

export interface InputFlags
  extends StorageFlags,
    Omit<InputOptions, "format" | "name" | "storage" | "storageOptions" | "onReject"> {
  inputFormat?: InputOptions["format"];
  rejects?: string;
  dryRun?: boolean | undefined;
}

function share(text: string): number {
  const value = /^\d*\.?\d+ ?%?$/.test(text) ? Number.parseFloat(text) / (text.endsWith("%") ? 100 : 1) : Number.NaN;
  if (!(value <= 1)) throw new InvalidArgumentError("Give a share such as 5% or 0.05.");
  return value;
}

export function addInputFlags(command: Command): Command {
  const choice = (flags: string, description: string, ...choices: string[]): Option =>
    new Option(flags, description).choices(choices);

  return command
    .optionsGroup("Input:")
    .addOption(
      choice("--input-format <format>", "where a file's name does not tell", "parquet", "arrow", "csv", "jsonl"),
    )
    .option("--delimiter <character>", "between the cells of CSV, or tab", (text) => text.replace(/^(tab|\\t)$/, "\t"))
    .option("--encoding <name>", "of text that is not UTF-8, such as windows-1252")
    .addOption(choice("--date-order <order>", "how to read 01/02/2026", "dmy", "mdy"))
    .addOption(choice("--decimal <mark>", "the decimal mark in CSV", ".", ","))
    .option("--null-text <text>", "what stands for null in CSV; may be repeated", collect)
    .option("--header-line <n>", "the line of CSV that names the columns, or 0 for none", wholeNumber)
    .addOption(choice("--empty-rows <what>", "whether a row of empty cells in CSV holds nulls", "null", "skip"))
    .option("--ignore-folders", "take no columns from folders named name=value")
    .option("--source-column <name>", "a column that gets the name of each row's file")
    .option("--rejects <file>", "add bad rows to this file, each with its line and reason, and go on")
    .option("--max-rejects <share>", "fail if more of the rows are bad (default: 10%)", share);
}

export function withOnce(command: Command): Command {
  return command.option("--once", "take only the files that the table has not taken yet, and remember them");
}

export function textOptionsOf(flags: InputFlags): InputOptions {
  const { inputFormat, delimiter, encoding, dateOrder, decimal, nullText, headerLine, emptyRows, ignoreFolders } =
    flags;
  const { sourceColumn, rejects, maxRejects, dryRun } = flags;
  if (maxRejects !== undefined && rejects === undefined) throw new UsageError("--max-rejects needs --rejects");
  return {
    sourceColumn,
    onReject: rejects === undefined ? undefined : dryRun ? () => {} : rejectsInto(rejects),
    maxRejects,
    format: inputFormat,
    delimiter,
    encoding,
    dateOrder,
    decimal,
    nullText,
    headerLine,
    emptyRows,
    ignoreFolders,
  };
}

/** The rows of the files, where `-` is standard input. */
export async function inputOf(files: readonly string[], flags: InputFlags): Promise<FileInput> {
  if (files.indexOf("-") !== files.lastIndexOf("-")) throw new UsageError("- may be given only once");
  const sources = files.map((file) => {
    const source = file === "-" ? standardInput() : file;
    if (source === undefined) throw new UsageError("- reads standard input, which is a terminal; pipe the rows in");
    return source;
  });
  return readInput(sources, {
    ...textOptionsOf(flags),
    storageOptions: storageOptionsOf(flags),
    name: "standard input",
  });
}
