import type { Table as ArrowTable, RecordBatch } from "apache-arrow";
import { field as makeField } from "../../base/field.ts";
import { abortError, LakeError } from "../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../base/limits.ts";
import { isPauseDue, pause } from "../../base/pause.ts";
import { DeferredStream } from "../out/deferred-stream.ts";
import { BatchStream, type RowStream } from "../out/row-stream.ts";
import type { Input, InputRequest } from "./input.ts";
import { showValue } from "./misfit.ts";
import { objectPart } from "./object-part.ts";
import { FileInput, type FileSet, type Part } from "./part.ts";
import { Survey } from "./survey.ts";
import { arrowPart, streamPart } from "./typed-parts.ts";
import { elementsOf, isRecord } from "./value-adder.ts";

export { fieldsOfSchema } from "./arrow-schema.ts";
export { parseValue } from "./parse-value.ts";

type Rows = Omit<RowStream<object>, "columns"> | ArrowTable | RecordBatch | FileInput;

/** Rows to be written. In an iterable, any other object is one row. */
export type WriteData<R = object> = Rows | Iterable<Rows | R> | AsyncIterable<Rows | R>;

/** How much of an iterable that can be read only once is kept in memory to find its fields. */
const SAMPLE_ROWS = 100_000;
const OBJECTS_PER_PART = 16_384;

export function isArrow(item: object): item is ArrowTable | RecordBatch {
  const { schema, getChildAt } = item as Partial<RecordBatch>;
  return typeof getChildAt === "function" && Array.isArray(schema?.fields);
}

function isIterable(item: unknown): item is Iterable<unknown> | AsyncIterable<unknown> {
  if (typeof item !== "object" || item === null || ArrayBuffer.isView(item) || item instanceof Map) return false;
  return Symbol.iterator in item || Symbol.asyncIterator in item;
}

function isRow(item: unknown): item is Record<string, unknown> {
  return isRecord(item) && !isIterable(item) && !(item instanceof FileInput);
}

/** What is nested too deeply is left as it is, to be refused when it is converted. */
function copyOf(value: unknown, depth: number): unknown {
  if (typeof value !== "object" || value === null || depth > LIMITS.nestingDepth) return value;
  if (value instanceof Uint8Array) return new Uint8Array(value);
  if (value instanceof Date) return new Date(value);
  if (value instanceof Map)
    return new Map(Array.from(value, ([key, item]) => [copyOf(key, depth + 1), copyOf(item, depth + 1)]));
  const elements = elementsOf(value);
  if (elements) return Array.from(elements, (item) => copyOf(item, depth + 1));
  if (!isRecord(value)) return value;
  const copy = { ...value };
  for (const key in copy) if (typeof copy[key] === "object") copy[key] = copyOf(copy[key], depth + 1);
  return copy;
}

/** Cuts an input into parts. Rows in memory are numbered through; a file or scan numbers its own. */
class Splitter {
  /** Of the call that is taking parts. */
  request!: InputRequest;
  #rows = 0;
  #streams = 0;
  #records: Record<string, unknown>[] = [];

  async *parts(data: unknown, depth = 0): AsyncGenerator<Part> {
    checkLimit("the nesting of the input", depth, LIMITS.nestingDepth);
    const before = this.#rows;
    if (data instanceof FileInput) {
      this.#streams++;
      yield* FileInput.filesOf(data).parts(this.request);
    } else if (data instanceof DeferredStream) {
      yield* this.parts(await data.prepare(), depth);
    } else if (data instanceof BatchStream) {
      const name = depth > 0 ? ` of input ${++this.#streams}` : "";
      yield streamPart(data, name);
    } else if (!isIterable(data)) {
      const reason = "rows are Arrow data, a scan, a result of readInput, or an iterable of those or of plain objects";
      if (depth === 0) throw new LakeError("invalid-argument", `cannot write ${showValue(data)}: ${reason}`);
      throw new LakeError("invalid-input", `row ${before + 1} is ${showValue(data)}, not a plain object`);
    } else if (isArrow(data)) {
      this.#rows += data.numRows;
      yield arrowPart(data.schema, "batches" in data ? data.batches : [data], before);
    } else {
      // A generator may fill one object again and again, so its rows are copied.
      const copy = !Array.isArray(data);
      if (Symbol.asyncIterator in data) {
        for await (const item of data) {
          if (!this.#hold(item, copy)) yield* this.#flushBefore(item, depth);
          if (isPauseDue()) await pause();
        }
      } else {
        for (const item of data) {
          if (!this.#hold(item, copy)) yield* this.#flushBefore(item, depth);
          if (copy && isPauseDue()) await pause();
        }
      }
      yield* this.#flush();
    }
  }

  /** Tells whether the item was a row, and there is room for more. */
  #hold(item: unknown, copy: boolean): boolean {
    return isRow(item) && this.#records.push(copy ? (copyOf(item, 0) as typeof item) : item) < OBJECTS_PER_PART;
  }

  async *#flushBefore(item: unknown, depth: number): AsyncGenerator<Part> {
    yield* this.#flush();
    if (!isRow(item)) yield* this.parts(item, depth + 1);
  }

  *#flush(): Generator<Part> {
    const records = this.#records;
    this.#records = [];
    this.#rows += records.length;
    if (records.length > 0) yield objectPart(records, this.#rows - records.length);
  }
}

function checkSignal({ signal }: InputRequest): void {
  if (signal?.aborted) throw abortError(signal);
}

function filesOf({ list, parts }: FileSet): Input["files"] {
  return { list, only: (some) => toInput(new FileInput({ list, parts: (request) => parts(request, some) })) };
}

export function toInput(data: WriteData): Input {
  const splitter = new Splitter();
  const parts = splitter.parts(data);
  const surveyed: Part[] = [];
  // Surveying all of an array takes no more memory, unless it holds a source of unknown length.
  const inMemory =
    Array.isArray(data) &&
    data.every((item) => !isIterable(item) || Array.isArray(item) || item instanceof BatchStream || isArrow(item));
  return {
    files: data instanceof FileInput ? filesOf(FileInput.filesOf(data)) : undefined,
    async describe(known, request) {
      splitter.request = request;
      const survey = new Survey("", makeField("", { kind: "struct", children: known }));
      try {
        for (let held = 0; inMemory || held < SAMPLE_ROWS; ) {
          await pause();
          checkSignal(request);
          const { done, value: part } = await parts.next();
          if (done) break;
          surveyed.push(part);
          held += part.heldRows;
          await part.survey(survey, request);
        }
      } catch (error) {
        await parts.return(undefined);
        throw error;
      }
      return survey.fields();
    },
    async *batches(fields, request) {
      splitter.request = request;
      try {
        for (;;) {
          const part = surveyed.shift() ?? (await parts.next()).value;
          if (!part) return;
          for await (const batch of (part as Part).batches(fields, request)) {
            await pause();
            checkSignal(request);
            yield batch;
          }
        }
      } finally {
        await parts.return(undefined);
      }
    },
  };
}
