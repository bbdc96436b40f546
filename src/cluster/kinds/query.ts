// A unit of a query writes one file of partial results, named after it, so an attempt that runs twice replaces it with
// an equal one. The client merges them.
import {
  type CheckedStorage,
  type Chunk,
  corrupt,
  encodeUtf8,
  joinPath,
  loadSharedQueries,
  prefetch,
  type Scope,
  type SplitQuery,
  sha256,
  toHex,
  unsupported,
  viewOf,
} from "../../api/extension.ts";
import type { Work } from "../job.ts";
import { decodePlain, encodePlain } from "../plain-data.ts";
import type { Site } from "../site.ts";
import { type JobKind, planFiltered, writeUnitFile } from "./job-kind.ts";

const FILES_AHEAD = 4;

const fileOf = (folder: string, unit: number): string => joinPath(folder, `unit-${unit}`);

export const outlineOf = async (split: SplitQuery): Promise<string> => toHex(await sha256(encodeUtf8(split.outline)));

async function splitAt(
  site: Site,
  { pieces, now, outline }: Work & { kind: "query" },
  scope: Scope,
): Promise<SplitQuery> {
  const { prepareOn, SplitQuery } = await loadSharedQueries();
  const split = SplitQuery.of(await prepareOn(pieces, scope, BigInt(now), site.options));
  if (split && (await outlineOf(split)) === outline) return split;
  throw unsupported(
    "a worker plans the query otherwise than the client: the table's columns have changed, or they run different lakekits",
  );
}

/** Each chunk is the length of its header in four bytes, the header, and its buffer. */
async function* encodeChunks(chunks: AsyncIterable<Chunk>): AsyncGenerator<Uint8Array> {
  for await (const { buffer, ...shape } of chunks) {
    const header = encodePlain({ ...shape, bytes: buffer.byteLength });
    yield* [new Uint8Array(Uint32Array.of(header.length).buffer), header, new Uint8Array(buffer)];
  }
}

export async function* readPartials(store: CheckedStorage, folder: string, units: number): AsyncGenerator<Chunk> {
  const read = async (unit: number) => ({ unit, bytes: await store.readAll(fileOf(folder, unit)) });
  for await (const { unit, bytes } of prefetch(Array(units).keys(), FILES_AHEAD, read)) {
    for (let at = 0; at < bytes.length; ) {
      const start = at + 4 + viewOf(bytes).getUint32(at, true);
      const { bytes: size, ...shape } = decodePlain(bytes.subarray(at + 4, start)) as Chunk & { bytes: number };
      at = start + size;
      if (at > bytes.length) throw corrupt("partial results are cut short", fileOf(folder, unit));
      yield { ...shape, buffer: new Uint8Array(bytes.subarray(start, at)).buffer };
    }
  }
}

export async function removePartials(store: CheckedStorage, folder: string): Promise<void> {
  const remove = ({ name }: { name: string }): Promise<void> => store.delete(joinPath(folder, name));
  for await (const _ of prefetch(await store.list(folder), FILES_AHEAD, remove));
}

export const query: JobKind<"query"> = {
  async *plan(site, work) {
    const source = await site.openSource();
    const { fields, hidden } = source.snapshot.scope;
    const { where, fields: read } = (await splitAt(site, work, { fields, hidden })).request;
    yield* planFiltered(site, source, where, { fields: read, scope: { fields, hidden } });
  },

  async run(site, work, assignment) {
    const { unit, tasks, number } = assignment;
    const [split, run] = [await splitAt(site, work, unit.scope!), await site.runOf(unit)];
    const bytes = encodeChunks(split.partials(run, tasks));
    const written = await writeUnitFile(site, assignment, fileOf(work.folder, number), bytes).finally(() =>
      run.close(),
    );
    return { rows: 0, files: [{ ...written, rows: 0 }] };
  },

  finish: async () => ({}),
  output: async (site, { folder }) => ({ store: site.storeAt(folder), root: folder }),
};
