// Other engines' tables, where ../shared has them: their changes, their soundness, and writes into copies of them.
import { cpSync, existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { copyTable, memoryStorage, openTable } from "../../src/api/index.ts";
import { findMetadata } from "../../src/formats/iceberg/find-metadata.ts";
import { CheckedStorage } from "../../src/storage/checked-storage.ts";
import { localStorage } from "../../src/storage/local-storage.ts";
import { toFolder } from "../support/stores.js";
import { rowsOf } from "../support/tables.js";

const CORPUS = resolve("../shared/corpus");
const MOST_ROWS = 5000n;
const CASES = (existsSync(CORPUS) ? readdirSync(`${CORPUS}/expected`, { recursive: true }) : [])
  .filter((name) => /(iceberg|delta)\/.*\.json$/.test(name))
  .map((name) => JSON.parse(readFileSync(`${CORPUS}/expected/${name}`, "utf8")));
const isDamaged = ({ checks }) => checks.some(({ args, error }) => error && args.length === 0);
const quiet = { onWarning() {} };
const guessing = { ...quiet, guessVersion: true };

async function linesOf(stream) {
  return (await new Response(ReadableStream.from(stream.encode("jsonl"))).text()).split("\n").slice(0, -1);
}
const sortedLines = async (table, options) => (await linesOf(table.scan(options))).sort();

/** A copy in memory at the location that the table records, so that it counts as not moved. */
async function writableCopy(folder, format) {
  const storage = memoryStorage();
  const store = new CheckedStorage(localStorage);
  const current =
    format === "iceberg" &&
    (await findMetadata(`${folder}/metadata`, await store.list(`${folder}/metadata`), {
      store,
      guessVersion: true,
      warn() {},
    }));
  const text = current && readFileSync(current);
  const metadata = text && (text[0] === 0x1f ? gunzipSync(text) : text);
  const location = metadata ? JSON.parse(metadata).location.replace(/\/$/, "") : "mem://lake/table";
  for (const path of readdirSync(folder, { recursive: true })) {
    const isOtherState = metadata && /\.metadata\.json|version-hint|^_delta_log/.test(path);
    if (statSync(join(folder, path)).isFile() && !isOtherState)
      await storage.putIfAbsent(`${location}/${path}`, readFileSync(join(folder, path)), {});
  }
  if (metadata) await storage.putIfAbsent(`${location}/metadata/v1.metadata.json`, metadata, {});
  return openTable(location, { storage, ...quiet });
}

describe.skipIf(CASES.length === 0)("the corpus", () => {
  test("each table is refused by name, or has a mirror with its rows", async () => {
    let synced = 0;
    for (const { path } of CASES.filter(
      (one) => !isDamaged(one) && statSync(join(CORPUS, one.path)).isDirectory() && !/false/.test(one.path),
    )) {
      const copy = join(toFolder([]), "t");
      cpSync(join(CORPUS, path), copy, { recursive: true });
      const table = await openTable(copy, guessing);
      if (!["iceberg", "delta"].includes(table.format) || !((await table.info()).storedRows <= MOST_ROWS)) continue;
      const to = table.format === "delta" ? "iceberg" : "delta";
      const refusal = await table.sync({ to, ...quiet }).then(
        () => undefined,
        (error) => error,
      );
      if (refusal) {
        expect(refusal.code, `${path}: ${refusal.message}`).toMatch(/^(unsupported|already-exists|invalid-argument)$/);
        continue;
      }
      expect(await sortedLines(await openTable(copy, { tableFormat: to })), path).toEqual(await sortedLines(table));
      synced++;
    }
    expect(synced).toBeGreaterThan(80);
  });

  test("check finds every damaged case, and no error in a sound one", async () => {
    const failing = [];
    for (const { path } of CASES) {
      const findings = await openTable(join(CORPUS, path), guessing).then(
        async (table) => (await table.check({ deep: true, threads: 1 })).findings,
        () => [{ severity: "error" }],
      );
      if (findings.some(({ severity }) => severity === "error")) failing.push(path);
    }
    const expected = CASES.filter((one) => isDamaged(one) || /false/.test(one.path));
    expect(failing).toEqual(expected.map(({ path }) => path));
  });

  const sound = CASES.filter((one) => !isDamaged(one)).map(({ path }) => [path, join(CORPUS, path)]);

  test("changes lead from each state to the last", async () => {
    let pairs = 0;
    for (const [path, folder] of sound) {
      const newest = await openTable(folder, guessing);
      if ((await newest.scan().count()) > MOST_ROWS) continue;
      const open = (state) =>
        openTable(folder, { ...guessing, [newest.format === "delta" ? "version" : "snapshot"]: state });
      const states = (await rowsOf(newest.history())).map((row) => row.snapshot_id ?? row.version).slice(-5);
      const last = await open(states.at(-1));
      for (const from of states.slice(0, -1)) {
        // The corpus keeps only the files of some states.
        const earlier = await open(from).catch(() => undefined);
        const same = ({ name, type }) =>
          earlier?.scan().columns.some((other) => other.name === name && other.type === type);
        const select = last
          .scan()
          .columns.filter(same)
          .map(({ name }) => name);
        const idsOf = async (table) =>
          JSON.stringify(
            (await rowsOf(table.fields())).filter(({ column }) => select.includes(column)).map(({ id }) => id),
          );
        if (select.length === 0 || (await idsOf(earlier)) !== (await idsOf(last))) continue;
        const read = await Promise.all([
          sortedLines(earlier, { select }),
          linesOf(last.changes({ from, select })),
        ]).catch((error) => {
          if (error.code !== "not-found" && !/partitioning/.test(error.reason)) throw error;
        });
        if (!read) continue;
        const [rows, changes] = read;
        for (const line of changes) {
          const [, row, type] = /^(.*),"_change_type":"(\w+)"/.exec(line);
          if (/insert|postimage/.test(type)) rows.push(`${row}}`);
          else expect(rows.splice(rows.indexOf(`${row}}`), 1), `${path} from ${from}`).toEqual([`${row}}`]);
        }
        expect(rows.sort(), `${path} from ${from}`).toEqual(await sortedLines(last, { select }));
        pairs++;
      }
    }
    expect(pairs).toBeGreaterThan(100);
  });

  test.each(sound)("%s is copied, and rewritten in place, without a change to its rows", async (_, folder) => {
    const original = await openTable(folder, guessing);
    if ((await original.scan().count()) > MOST_ROWS)
      return expect(
        await (await copyTable(original, "mem://lake/copy", { storage: memoryStorage(), ...quiet })).scan().count(),
      ).toBe(await original.scan().count());
    const rows = await sortedLines(original);
    expect(
      await sortedLines(
        await copyTable(original, "mem://lake/copy", {
          storage: memoryStorage(),
          tableFormat: original.format,
          ...quiet,
        }),
      ),
    ).toEqual(rows);
    const table = await writableCopy(folder, original.format);
    const refusal = await table.append(original.scan()).then(
      () => undefined,
      (error) => error,
    );
    // UniForm's tables are refused, and so is one whose metadata points outside the location that it records.
    if (refusal) return expect(refusal.message).toMatch(/icebergCompat|manifest-list.*missing/);
    await table.compact();
    await table.expire({ olderThan: "0s" });
    await table.clean({ olderThan: "0s", force: true });
    expect(await sortedLines(table)).toEqual([...rows, ...rows].sort());
    expect((await table.info()).filesWithDeletes).toBe(0);
  });
});
