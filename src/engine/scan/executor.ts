import { inFile } from "../../base/lake-error.ts";
import { KIB, MIB } from "../../base/limits.ts";
import { remember } from "../../base/remember.ts";
import { type Batch, byteSizeOf } from "../../columns/column.ts";
import { Arena } from "../../columns/kernels/arena.ts";
import { acquireHeap, releaseHeap } from "../../columns/kernels/instances.ts";
import { combine, type Filter } from "../../expr/filter.ts";
import { ValueTester } from "../../expr/value-tester.ts";
import { type BoundFile, bindFile } from "./bound-file.ts";
import { type FileInput, openInput } from "./file-input.ts";
import { DELETE_BLOCK_ROWS, type Host, type Job, type JobResult, type JobTask, type Part, sumBytes } from "./job.ts";
import { openDataFile } from "./open-data-file.ts";
import { bestFirst, dictionaryCredit, pruneBySlices, pruneByStatistics, selectRows } from "./prune-row-group.ts";
import { type Counters, emptyReport } from "./report.ts";
import { prepareToApply } from "./row-filter.ts";
import { type Consumer, type Deletes, RowGroupReader } from "./row-group-reader.ts";
import { commonRanges, countRows, splitRowGroup } from "./split-row-group.ts";
import type { ScanSpec } from "./task.ts";

/** A file's first job also reads it, if it decodes to no more than this. */
export const SMALL_FILE_BYTES = 4 * MIB;
/** A job that has made this many batches, or decoded this many times its share, hands the rest back. */
const JOB_BATCHES = 64;
const JOB_OVERRUN = 1.5;
/** Position deletes are fetched for at most this many rows at once. */
const DELETE_SPAN_ROWS = 2 ** 26;
const KEPT_FILES = 4;
const KEPT_READERS = 2;

/** What one job works with. */
interface Work {
  readonly task: JobTask;
  readonly input: FileInput;
  readonly bound: BoundFile;
  /** The job's, as it stands for this file. */
  readonly cutoff: Filter;
  readonly counters: Counters;
  readonly consumer: Consumer | undefined;
}

function placeOf(task: JobTask, parts: readonly Part[] = []): string {
  return [task.id, parts[0]?.rowGroup, parts[0]?.ranges[0]].join();
}

function packJobs(parts: readonly Part[], { jobBytes, fileJobs = 1 }: ScanSpec): Part[][] {
  const size = Math.min(jobBytes, Math.max(SMALL_FILE_BYTES / 2, sumBytes(parts) / fileJobs));
  const jobs: Part[][] = [];
  let room = 0;
  for (const part of parts) {
    if (part.bytes > room) {
      jobs.push([]);
      room = size;
    }
    jobs.at(-1)!.push(part);
    room -= part.bytes;
  }
  return jobs;
}

/** Runs the jobs of one scan on one thread. Between jobs it keeps footers, dictionaries and its place in pages. */
export class Executor {
  readonly #spec: ScanSpec;
  readonly #host: Host;
  readonly #isLocal: boolean;
  readonly #pauses: boolean;
  readonly heap = acquireHeap();
  readonly #lasting = new Arena(this.heap);
  readonly #tester = new ValueTester(this.#lasting);
  readonly #keySets = new Map<number, Promise<number>>();
  /** The most recent last. A file that one job finishes is not kept, so that its footer dies young. */
  #files: { task: number; bound: BoundFile }[] = [];
  /** What was fetched ahead by jobs that handed their rest back, by where that rest starts. */
  readonly #paused = new Map<string, FileInput>();
  /** Readers not in use, the most recent last. */
  readonly #idle: { task: number; rowGroup: number; reader: RowGroupReader }[] = [];
  #running = 0;
  #reusable = true;

  /** It `pauses` where it runs on the calling thread. */
  constructor(spec: ScanSpec, host: Host, isLocal: boolean, pauses = false) {
    this.#pauses = pauses;
    this.#spec = spec;
    this.#host = host;
    this.#isLocal = isLocal;
  }

  /** Whether it has nothing that a later job would use. */
  get isEmpty(): boolean {
    return this.#running === 0 && this.#files.length === 0 && this.#lasting.isEmpty;
  }

  close(): void {
    if (this.#reusable && this.#running === 0) releaseHeap(this.heap);
    this.#reusable = false;
  }

  /** With a `consumer`, the rows go to that, and the result has no batches. */
  async run({ task, opened, limit, cutoff = true }: Job, consumer?: Consumer): Promise<JobResult> {
    let input: FileInput | undefined;
    this.#running++;
    try {
      const place = placeOf(task, opened?.parts);
      input =
        this.#paused.get(place) ?? (await openInput(task.file, opened?.version, this.#host, this.#isLocal, this.heap));
      this.#paused.delete(place);
      input.bytesRead = 0;
      input.pauses = this.#pauses;
      await prepareToApply(task.filter);
      const bound = await this.#bind(task, input, opened?.version.outline);
      const work = { task, input, bound, cutoff: bound.withoutConstants(cutoff), counters: emptyReport(), consumer };
      const parts = await (opened ? this.#narrow(work, opened.parts) : this.#plan(work));
      const deferred = !opened && sumBytes(parts) > SMALL_FILE_BYTES;
      const { batches, rest } = deferred ? { batches: [], rest: [] } : await this.#read(work, parts, limit);
      const next = deferred ? packJobs(parts, this.#spec) : rest.length > 0 ? [rest] : [];
      if (rest.length > 0 && !input.isLocal) this.#paused.set(placeOf(task, rest), input);
      if (opened || next.length > 0) this.#keep(task, bound);
      work.counters.dataBytesRead = input.bytesRead;
      const bytes = batches.reduce((sum, batch) => sum + byteSizeOf(batch.columns) + KIB, KIB);
      const { outline } = bound.file;
      const version = outline ? { ...input.version, outline } : input.version;
      return { batches, bytes, version, next, resumes: !deferred, counters: work.counters };
    } catch (error) {
      this.#reusable = false;
      throw inFile(error, task.file);
    } finally {
      this.#running--;
      input?.close();
    }
  }

  async #bind(task: JobTask, input: FileInput, outline: readonly number[] | undefined): Promise<BoundFile> {
    return (
      this.#files.find((kept) => kept.task === task.id)?.bound ??
      bindFile(await openDataFile(task.format, input, outline, this.heap), this.#spec, task)
    );
  }

  #keep({ id }: JobTask, bound: BoundFile): void {
    this.#files = [...this.#files.filter(({ task }) => task !== id), { task: id, bound }].slice(-KEPT_FILES);
  }

  /** `use` tells whether the reader is worth keeping. */
  async #withReader(
    { task, bound, counters }: Work,
    rowGroup: number,
    use: (reader: RowGroupReader) => Promise<boolean>,
  ): Promise<void> {
    const at = this.#idle.findLastIndex((idle) => idle.task === task.id && idle.rowGroup === rowGroup);
    const reader =
      at < 0
        ? new RowGroupReader(bound, rowGroup, this.#spec, this.#tester, this.heap)
        : this.#idle.splice(at, 1)[0]!.reader;
    const { source } = reader.leaves;
    await source.loadCodecs?.();
    const keep = await use(reader);
    counters.pagesRead += source.takePagesRead?.() ?? 0;
    if (keep) this.#idle.push({ task: task.id, rowGroup, reader });
    else reader.close();
    if (this.#idle.length > KEPT_READERS) this.#idle.shift()!.reader.close();
  }

  async #plan(work: Work): Promise<Part[]> {
    const { bound, input, counters } = work;
    const { file } = bound;
    const wanted = combine("and", [work.cutoff, bound.filter]);
    const parts: Part[] = [];
    const credit = dictionaryCredit();
    counters.filesOpened++;
    for (const [rowGroup, group] of file.rowGroups.entries()) {
      if (group.rows === 0) continue;
      counters.rowGroups++;
      const undecided = await input.run(pruneByStatistics(wanted, bound, rowGroup));
      if (undecided === false) {
        counters.rowGroupsSkippedByStatistics++;
        continue;
      }
      await this.#withReader(work, rowGroup, async (reader) => {
        const share = Math.min(
          this.#spec.jobBytes / reader.rowBytes,
          this.#spec.jobRows ?? this.#spec.batchRows * JOB_BATCHES,
        );
        const { filter, selected } = await input.run(selectRows(undecided, bound, reader, counters, credit));
        const isFetchedWhole = !input.isLocal && countRows(selected) === group.rows;
        const stored = isFetchedWhole ? reader.leaves.source.storedBytes?.() : undefined;
        for (const ranges of await input.run(splitRowGroup(reader, selected, share, input.isLocal)))
          parts.push({ rowGroup, ranges, filter, stored, bytes: Math.ceil(countRows(ranges) * reader.rowBytes) });
        return selected.length > 0;
      });
    }
    return this.#spec.ranking ? input.run(bestFirst(parts, bound, this.#spec.ranking[0]!)) : parts;
  }

  /** The parts that the cutoff has not ruled out since they were planned, with what is left of it. */
  async #narrow(work: Work, parts: readonly Part[]): Promise<readonly Part[]> {
    const { bound, cutoff, input, counters } = work;
    if (cutoff === true) return parts;
    const narrowed: Part[] = [];
    for (const part of parts) {
      const undecided = await input.run(pruneByStatistics(cutoff, bound, part.rowGroup));
      if (undecided === false) continue;
      await this.#withReader(work, part.rowGroup, async (reader) => {
        const ranges = commonRanges(part.ranges, await input.run(pruneBySlices(undecided, bound, reader)));
        counters.rowsSkippedByPageIndex += countRows(part.ranges) - countRows(ranges);
        if (ranges.length > 0) narrowed.push({ ...part, ranges, filter: combine("and", [undecided, part.filter]) });
        return true;
      });
    }
    return narrowed;
  }

  async #read(work: Work, parts: readonly Part[], limit: number): Promise<{ batches: Batch[]; rest: Part[] }> {
    const { task, input, counters, consumer } = work;
    const batches: Batch[] = [];
    const arena = new Arena(this.heap);
    const rest = [...parts];
    let wanted = limit;
    let decoded = 0;
    // Batches that waited on the calling thread would outlive its young collections.
    const mostBatches = this.#pauses && this.#spec.smallBatches && this.#isLocal ? 1 : JOB_BATCHES;
    const hasRoom = (): boolean =>
      wanted > 0 && batches.length < mostBatches && decoded < this.#spec.jobBytes * JOB_OVERRUN;
    while (rest.length > 0 && hasRoom()) {
      const part = rest.shift()!;
      const ranges = [...part.ranges];
      await this.#withReader(work, part.rowGroup, async (reader) => {
        const { firstRow } = reader.leaves.group;
        const stop = Math.min(ranges.at(-1)!, ranges[0]! + DELETE_SPAN_ROWS);
        const [deletes] = await Promise.all([
          this.#loadDeletes(work, firstRow + ranges[0]!, firstRow + stop, arena),
          this.#prepare(reader, part, input),
        ]);
        const keepsAll = part.filter === true && !task.hasPositionDeletes && task.equalityDeletes.length === 0;
        while (ranges.length > 0 && ranges[0]! < stop && hasRoom()) {
          const start = ranges[0]!;
          const until = Math.min(ranges[1]!, stop, keepsAll ? start + wanted : Infinity);
          const { end, batch } = await input.run(reader.read(start, until, part.filter, deletes, counters, consumer));
          if (batch && consumer) await consumer.use();
          else if (batch) batches.push(batch);
          wanted -= batch?.rows ?? 0;
          decoded += reader.leaves.budget.used;
          if (end === ranges[1]) ranges.splice(0, 2);
          else ranges[0] = end;
        }
        if (ranges.length > 0) rest.unshift({ ...part, ranges, bytes: Math.ceil(countRows(ranges) * reader.rowBytes) });
        return ranges.length > 0 || part.ranges.at(-1)! < reader.leaves.group.rows;
      });
      arena.release();
    }
    return { batches, rest: wanted > 0 ? rest : [] };
  }

  /** Loads the indexes where rows may be skipped, and starts fetching the rest. */
  async #prepare(reader: RowGroupReader, { ranges, filter }: Part, input: FileInput): Promise<void> {
    const { source, group } = reader.leaves;
    const maySkip = countRows(ranges) < group.rows || (filter !== true && input.isLocal);
    if (maySkip && source.loadIndexes) await input.run(source.loadIndexes((indexes) => input.expect(indexes, true)));
    if (!input.isLocal) input.expect(await input.run(source.bytesFor(ranges)));
  }

  async #loadDeletes({ task, bound }: Work, start: number, end: number, arena: Arena): Promise<Deletes> {
    const firstBlock = Math.floor(start / DELETE_BLOCK_ROWS);
    const blocks = Math.ceil(end / DELETE_BLOCK_ROWS) - firstBlock;
    const [bitmap, ...keySets] = await Promise.all([
      task.hasPositionDeletes ? this.#host.deletedRows(task.id, bound.file.rows, firstBlock, blocks) : undefined,
      ...task.equalityDeletes.map(async ({ set, rank }) => ({
        set: await remember(this.#keySets, set, async () => this.#lasting.copyIn(await this.#host.keySet(set))),
        rank,
      })),
    ]);
    return { positions: bitmap ? arena.copyIn(bitmap) : 0, firstPosition: firstBlock * DELETE_BLOCK_ROWS, keySets };
  }
}
