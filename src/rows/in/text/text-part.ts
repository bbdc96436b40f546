// CSV and JSON Lines, parsed on kernels. A file is surveyed for its types, and then read into the table's fields.

import { decodeUtf8 } from "../../../base/bytes.ts";
import { childrenOf, type Field } from "../../../base/field.ts";
import { LakeError } from "../../../base/lake-error.ts";
import { MIB } from "../../../base/limits.ts";
import { runPausing } from "../../../base/pause.ts";
import { mapInOrder } from "../../../engine/scheduler/map-in-order.ts";
import { isText } from "../exact-scalar.ts";
import type { InputRequest } from "../input.ts";
import { headOf, type InputFile } from "../input-file.ts";
import type { InputOptions } from "../input-options.ts";
import { atLine, linesLocator } from "../locate.ts";
import { sourcesOf } from "../match-names.ts";
import { locating, optionName } from "../misfit.ts";
import type { Part } from "../part.ts";
import { BLOCK_BYTES, type Block, blocksOf, inSequence, STEP_BYTES } from "./blocks.ts";
import { csvDialect, type Start } from "./csv-dialect.ts";
import { type ParsedBlock, parseBlock } from "./parse-job.ts";
import { type Dialect, type EmptyRows, isCsv, splitBlock } from "./split-block.ts";
import { notEncodedAs, textChunks } from "./text-chunks.ts";
import { TextSurvey } from "./text-survey.ts";

const HEAD_BYTES = MIB;
/** How much of a stream is kept in memory to find its types. A file is read twice instead. */
const SAMPLE_BYTES = 64 * MIB;
const [SPACE, CLOSE_ARRAY] = [32, 93];

/** Streams whose types came from a sample. */
const sampled = new WeakSet<InputFile>();

/** The array must end, or the file has been cut off between two of its objects. */
async function* closingArray(chunks: AsyncIterable<Uint8Array>, file: string): AsyncGenerator<Uint8Array> {
  let last: number | undefined;
  for await (const chunk of chunks) {
    last = chunk.findLast((byte) => byte > SPACE) ?? last;
    yield chunk;
  }
  if (last !== CLOSE_ARRAY) throw new LakeError("invalid-input", "the JSON array is never closed", { file });
}

function ambiguousEmptyRow({ line }: EmptyRows, file: string): LakeError {
  const reason = `the row is empty, and may be a row of nulls or only spacing; give ${optionName("emptyRows")} as null or skip`;
  return new LakeError("invalid-input", `${atLine(line, file)}: ${reason}`);
}

function emptyRowsNote({ count, line }: EmptyRows, areKept: boolean, file: string): string {
  const rows = count === 1 ? "this empty row" : `this empty row and ${count - 1} more`;
  const [done, other] = areKept ? [`took ${rows} for nulls`, "skip"] : [`skipped ${rows}`, "null"];
  return `${atLine(line, file)}: ${done}; if that is wrong, give ${optionName("emptyRows")} as ${other}`;
}

/** CSV, or JSON objects one after another or in an array. */
export function textPart(file: InputFile, format: "csv" | "jsonl", options: InputOptions, blockBytes?: number): Part {
  const { name } = file;
  const chunks = (purpose: "look" | "read", { signal }: InputRequest): AsyncGenerator<Uint8Array> =>
    textChunks(file.chunks(purpose, signal), options.encoding, name);
  let found: Promise<(Dialect & Start) | undefined> | undefined;

  async function findDialect(known: readonly Field[], request: InputRequest): Promise<(Dialect & Start) | undefined> {
    const bytes = await headOf(chunks("look", request), HEAD_BYTES);
    const head = decodeUtf8(bytes.subarray(0, HEAD_BYTES));
    if (head.slice(0, 2).includes("\0")) throw new LakeError("invalid-input", notEncodedAs("UTF-8"), { file: name });
    if (format === "jsonl") {
      const [opening = ""] = /^[ \t\r\n]*\[(?=\s*[{\]])/.exec(head) ?? [];
      const { dateOrder } = options;
      return {
        inArray: opening !== "",
        dateOrder,
        decimal: ".",
        skip: opening.length,
        line: opening.split("\n").length,
      };
    }
    const names = known.map((field) => field.name);
    const dialect = await runPausing(
      csvDialect(head, bytes.length < HEAD_BYTES, names, options, name, request.onWarning),
    );
    if (dialect && !isText(bytes.subarray(0, dialect.skip)))
      throw new LakeError("invalid-input", notEncodedAs("UTF-8"), { file: name });
    return dialect;
  }

  function dialectFor(known: readonly Field[], request: InputRequest): Promise<(Dialect & Start) | undefined> {
    found ??= findDialect(known, request);
    return found;
  }

  function blocks(purpose: "look" | "read", dialect: Dialect & Start, request: InputRequest, spare: ArrayBuffer[]) {
    const text = chunks(purpose, request);
    return blocksOf(
      !isCsv(dialect) && dialect.inArray ? closingArray(text, name) : text,
      dialect.skip,
      spare,
      blockBytes ?? (purpose === "read" && (request.threads ?? 1) > 1 ? BLOCK_BYTES : STEP_BYTES),
    );
  }

  return {
    heldRows: 0,

    async survey(root, request) {
      const dialect = await dialectFor(root.known ? childrenOf(root.known) : [], request);
      if (!dialect) return;
      const survey = locating(
        () => `the header of ${name}`,
        () => new TextSurvey(root, dialect),
      );
      const parse = (block: Block, line: number): ReturnType<typeof splitBlock> => {
        survey.firstLine = line;
        return splitBlock(block, dialect, survey, options.onReject !== undefined);
      };
      const place = { file: name, line: dialect.line, spare: [] };
      let seen = 0;
      for await (const [{ consumed }] of inSequence(blocks("look", dialect, request, place.spare), parse, place)) {
        seen += consumed;
        if (!file.isStream || seen < SAMPLE_BYTES) continue;
        sampled.add(file);
        break;
      }
      const doubt = survey.finish();
      if (doubt) throw new LakeError("invalid-input", `${atLine(doubt.line, name)}: ${doubt.message}`);
      for (const { line, message } of survey.warnings) request.onWarning(`${atLine(line, name)}: ${message}`);
    },

    async *batches(fields, request) {
      const [start, { reject }] = [await dialectFor(fields, request), request];
      if (!start) return;
      let dialect = start;
      if (isCsv(start)) {
        const sources = locating(
          () => `the header of ${name}`,
          () => sourcesOf(fields, start.names, []),
        );
        // A row of nulls is no row of a table that requires one of its cells, or of an upsert, which needs a key.
        const needsValue = request.partial || fields.some(({ nullable }, at) => !nullable && sources[at]! >= 0);
        const emptyRows = options.emptyRows ?? (needsValue ? "skip" : start.emptyRows);
        const refusesCodes = sampled.has(file);
        dialect = {
          ...start,
          emptyRows,
          spellings: start.spellings.map((spelling) => ({ ...spelling, refusesCodes })),
        };
      }
      const plan = { dialect, fields, partial: request.partial === true, setsAside: reject !== undefined };
      const place = { file: name, line: dialect.line, spare: [] };
      const cut = blocks("read", dialect, request, place.spare);
      const bytesOf = (block: Block): number => block.bytes.length;
      const early = mapInOrder(cut, request.threads ?? 1, bytesOf, async (block, turn) => {
        const reply = await (await turn.session())?.call({ parse: plan, block }, [block.bytes.buffer]);
        return (reply ?? block) as Block & { early?: ParsedBlock };
      });
      const handling = isCsv(dialect) ? dialect.emptyRows : "skip";
      const empty = { count: 0, line: Infinity };
      for await (const [parsed, first] of inSequence(early, (block) => parseBlock(plan, block), place)) {
        for (const row of parsed.rejected ?? []) reject!({ ...row, line: first + row.line });
        empty.count += parsed.empty.count;
        if (parsed.empty.count > 0) empty.line = Math.min(empty.line, first + parsed.empty.line);
        for (const { lines, ...batch } of parsed.batches) {
          if (handling === "last" && first + lines.at(-1)! > empty.line) throw ambiguousEmptyRow(empty, name);
          yield {
            ...batch,
            locate: linesLocator(first, lines, name),
            reject: reject && ((row, reason) => reject({ line: first + lines[row]!, reason })),
          };
        }
      }
      if (empty.count > 0 && !options.emptyRows) request.onWarning(emptyRowsNote(empty, handling === "null", name));
    },
  };
}
