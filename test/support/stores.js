import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { openTable } from "../../src/api/index.ts";

export const ROOT = "mem://lake/table";

/** Files in memory that record what is read. `delay` gives the milliseconds that each call takes. */
export class MemoryStorage {
  reads = [];

  constructor(files, { delay, etag = () => "1", identity } = {}) {
    Object.assign(this, { files, delay, etag, identity });
  }

  async #find(location) {
    if (this.delay) await new Promise((resolve) => setTimeout(resolve, this.delay()));
    const bytes = location.startsWith(`${ROOT}/`) ? this.files.get(location.slice(ROOT.length + 1)) : undefined;
    return typeof bytes === "string" ? Buffer.from(bytes) : bytes;
  }

  async stat(location) {
    const bytes = await this.#find(location);
    return bytes && { size: bytes.length, etag: this.etag(location) };
  }

  async read(location, offset, length) {
    this.reads.push({ name: location.slice(ROOT.length + 1), offset, length });
    return (await this.#find(location)).subarray(offset, offset + length);
  }

  async list(location) {
    const inside = [...this.files.keys()]
      .map((name) => `${ROOT}/${name}`)
      .filter((path) => path.startsWith(`${location}/`));
    const parts = inside.map((path) => path.slice(location.length + 1).split("/"));
    return [
      ...new Map(parts.map((names) => [names[0], { name: names[0], folder: names.length > 1 }])).values(),
    ].reverse();
  }

  namesRead(pattern) {
    return [...new Set(this.reads.map(({ name }) => name).filter((name) => pattern.test(name)))].sort();
  }
}

export function openInMemory(files, options = {}) {
  return openTable(ROOT, { storage: new MemoryStorage(files), ...options });
}

/** Writes files into a folder that lasts until the test ends. */
export function toFolder(files) {
  const folder = mkdtempSync(join(tmpdir(), "lakekit-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, bytes] of files) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), bytes);
  }
  return folder;
}

export async function collect(iterable) {
  const items = [];
  for await (const item of iterable) items.push(item);
  return items;
}

export async function rowsOf(table, options) {
  return collect((await table).scan(options).rows());
}

/** The values of the column `id`, as numbers, after checking that `count` agrees. */
export async function idsOf(table, options) {
  const scan = (await table).scan({ select: ["id"], ...options });
  const ids = (await collect(scan.rows())).map((row) => Number(row.id));
  const count = await scan.count();
  if (count !== BigInt(ids.length)) throw new Error(`the count is ${count}, but the scan gave ${ids.length} rows`);
  return ids;
}

export function range(start, end) {
  return Array.from({ length: end - start }, (_, at) => start + at);
}
