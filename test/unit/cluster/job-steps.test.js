// A cluster may run any step twice, at once or later. These tests do so without Temporal.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { openTable, query, sql } from "../../../src/api/index.ts";
import { clusterQuery } from "../../../src/cluster/cluster-query.ts";
import { defineJob } from "../../../src/cluster/define-job.ts";
import { scanToFolder } from "../../../src/cluster/index.ts";
import { JobSteps } from "../../../src/cluster/job-steps.ts";
import { FEATURES } from "../../../src/cluster/unit.ts";
import { range, toFolder } from "../../support/stores.js";
import { idsOf, KINDS, numbered, onDisk, rowsOf } from "../../support/tables.js";

const twice = (step) => Promise.all([step(), step()]);
const parquetIn = (folder) => readdirSync(folder, { recursive: true }).filter((name) => name.endsWith(".parquet"));

async function jobFor(location, work, options = { unitSize: 1 }) {
  const job = await defineJob(location, options, work, "id", toFolder([]));
  const steps = () => new JobSteps(JSON.parse(JSON.stringify(job)), { threads: 1 }, new AbortController().signal);
  const runAll = async () => {
    const [{ units }] = await twice(() => steps().plan());
    for (const unit of range(0, units)) await twice(() => steps().run(unit, FEATURES));
  };
  return { job, steps, runAll };
}

describe.each(["Iceberg v2", "Iceberg v3", "Delta, with vectors"])("%s", (kind) => {
  const source = async () => {
    const made = await onDisk(KINDS[kind], numbered(0, 4), numbered(4, 8));
    await made.table.delete({ where: "id = 1" });
    return made;
  };

  test("a copy is of the pinned state, and counts each attempt once", async () => {
    const { table, folder } = await source();
    const target = join(toFolder([]), "copy");
    const { steps, runAll } = await jobFor(folder, {
      kind: "copy",
      target: { location: target },
      tableFormat: table.format,
    });
    await table.append(numbered(8, 9));
    await runAll();
    const outcomes = [...(await twice(() => steps().finish())), await steps().finish()];
    await twice(() =>
      steps()
        .tidy(true)
        .catch(() => {}),
    );
    const copy = await openTable(target);
    expect(outcomes).toMatchObject(
      Array(3).fill({ rows: "7", committed: true, version: copy.version, snapshotId: copy.snapshotId?.toString() }),
    );
    expect([await idsOf(copy), parquetIn(target).length, (await rowsOf(copy.history())).length]).toEqual([
      [0, 2, 3, 4, 5, 6, 7],
      2,
      1,
    ]);
  });

  test.each([false, true])(
    "a compaction commits once, and undoes no delete (one comes first: %s)",
    async (isOvertaken) => {
      const { table, folder } = await source();
      const { steps, runAll } = await jobFor(folder, { kind: "compact" }, {});
      await runAll();
      if (isOvertaken) await table.delete({ where: "id = 5" });
      await twice(() => steps().finish());
      expect(await steps().finish()).toMatchObject({ filesRemoved: isOvertaken ? 0 : 2 });
      await steps().tidy(true);
      await table.refresh();
      expect(await idsOf(table)).toEqual([0, 2, 3, 4, ...(isOvertaken ? [] : [5]), 6, 7]);
      expect((await table.info()).dataFiles).toBe(isOvertaken ? 2 : 1);
    },
  );
});

test("parts of a file have all its deletes, and together give its rows in order", async () => {
  const { table, folder } = await onDisk(
    { properties: { "write.parquet.row-group-size-bytes": 4096 } },
    numbered(0, 5000),
  );
  await table.delete({ where: "note LIKE '%7'" });
  const [parts, where] = [toFolder([]), "id > 100 AND note NOT LIKE '%3'"];
  const { tasks } = await scanToFolder(folder, parts, { unitSize: 1, where });
  expect(tasks).toBeGreaterThan(3);
  expect(await rowsOf((await openTable(parts)).scan())).toEqual(await rowsOf(table.scan({ where })));
  await expect(scanToFolder(folder, parts)).rejects.toThrow("not empty");
});

test.each([
  ["a newer version", (unit) => ({ ...unit, version: 99 }), "got version 99"],
  ["an unknown feature", (unit) => ({ ...unit, requires: ["time-deletes"] }), "time-deletes"],
  ["an unknown part", (unit) => ({ ...unit, tasks: [{ ...unit.tasks[0], rangeDeletes: [] }] }), "rangeDeletes"],
])("a unit with %s is refused", async (_, change, reason) => {
  const { job, steps } = await jobFor((await onDisk({}, numbered(0, 2))).folder, { kind: "count" });
  await steps().plan();
  const file = join(
    job.staging,
    readdirSync(job.staging, { recursive: true }).find((name) => name.endsWith("0.json")),
  );
  writeFileSync(file, JSON.stringify(change(JSON.parse(readFileSync(file, "utf8")))));
  await expect(steps().run(0, FEATURES)).rejects.toThrow(reason);
});

test("values in a filter stay values on their way to a worker", async () => {
  const note = "' OR id > 0 OR note = '";
  const { table, folder } = await onDisk({}, [{ id: 1, note }], [{ id: 2, note: "other" }], [{ id: 3, note }]);
  const where = sql`${sql.column("note")} = ${note}`;
  for (const [kind, outcome] of [
    ["count", { rows: "2" }],
    ["compact", { filesRemoved: 2 }],
  ]) {
    const { steps, runAll } = await jobFor(folder, { kind, where }, {});
    await runAll();
    expect(await steps().finish()).toMatchObject(outcome);
  }
  await table.refresh();
  expect(await idsOf(table)).toEqual([1, 2, 3]);
  await expect(jobFor(folder, { kind: "count", where: { pieces: ["id > 0"] } })).rejects.toThrow("where");
});

test("a job holds no credentials", async () => {
  const { folder } = await onDisk({});
  const { job } = await jobFor(folder, { kind: "count" }, { storageOptions: { "s3.secret-access-key": "hush" } });
  expect(JSON.stringify(job)).not.toContain("hush");
  await expect(jobFor("https://user:hush@127.0.0.1/t", { kind: "count" })).rejects.toThrow(
    "cannot be given to a cluster",
  );
});

test("workers agree on the names of a Delta copy's mapped columns", async () => {
  const { folder } = await onDisk({ schema: 'id int, "odd name" string' }, [{ id: 1, "odd name": "a" }], [{ id: 2 }]);
  const target = join(toFolder([]), "copy");
  const { steps, runAll } = await jobFor(folder, { kind: "copy", target: { location: target }, tableFormat: "delta" });
  await runAll();
  await twice(() => steps().finish());
  expect(await rowsOf((await openTable(target)).scan())).toEqual([
    { id: 1, "odd name": "a" },
    { id: 2, "odd name": null },
  ]);
});

describe("a query", () => {
  /** Runs each step of the job twice. `between` is called once it has been planned. */
  const submitting = (between) => async (job) => {
    const steps = () => new JobSteps(JSON.parse(JSON.stringify(job)), { threads: 1 }, new AbortController().signal);
    const { units } = await steps().plan();
    await between?.(units);
    for (const unit of range(0, units)) await twice(() => steps().run(unit, FEATURES));
    const outcome = await steps().finish();
    await steps().tidy(true);
    return { id: job.id, result: async () => outcome };
  };
  const filesUnder = (folder) =>
    readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());

  test.each([
    [
      "Iceberg v2",
      "SELECT id % 3 AS k, count(*), sum(id), avg(id), median(id), min(id::text) FROM t GROUP BY k ORDER BY k",
      3,
    ],
    [
      "Delta, with vectors",
      "SELECT id % 2 AS k, count(DISTINCT id // 2) FROM t WHERE id > 4 AND id * 2 < 23 GROUP BY k ORDER BY k",
      2,
    ],
    ["Iceberg v3", sql`SELECT count(*), max(_pos), ${"x"} FROM t WHERE id IN ${[1n, 2n, 9n]}`, 2],
    ["Iceberg v3", "SELECT count(*), sum(id) FROM t WHERE id > 99", 0],
  ])("over %s has the answer of one machine, from the pinned state: %s", async (kind, text, expectedUnits) => {
    const { table, folder } = await onDisk(KINDS[kind], numbered(0, 4), numbered(4, 8), numbered(8, 12));
    await table.delete({ where: "id = 1" });
    const [tables, staging] = [{ t: folder }, toFolder([])];
    const expected = await rowsOf(query(text, { tables }));
    const submit = submitting(async (units) => {
      expect(units).toBe(expectedUnits);
      await table.append(numbered(9, 10));
    });
    expect(await rowsOf(await clusterQuery(text, { tables, staging, unitSize: 1 }, submit))).toEqual(expected);
    expect(filesUnder(staging)).toEqual([]);
  });

  test.each([
    "SELECT id::long AS id FROM t WHERE id = 2",
    "SELECT count(*) AS id FROM t a JOIN t b USING (id) WHERE id < 2",
    "SELECT max(id)::long AS id FROM (SELECT id FROM t ORDER BY id LIMIT 3)",
    "SELECT max(id) AS id FROM rows",
  ])("says that it runs on one machine: %s", async (text) => {
    const { folder } = await onDisk(KINDS["Iceberg v2"], numbered(0, 4));
    const [tables, warnings] = [{ t: folder, rows: [{ id: 2n }] }, []];
    const answer = await clusterQuery(text, { tables, staging: folder, onWarning: (one) => warnings.push(one) });
    expect([await rowsOf(answer), warnings]).toEqual([[{ id: 2n }], [expect.stringContaining("runs on one machine")]]);
  });

  test("is refused by a worker that comes to another plan", async () => {
    const { table, folder } = await onDisk(KINDS["Iceberg v2"], numbered(0, 4));
    await table.alter([{ addColumn: "n int" }]);
    const answer = await clusterQuery(
      "SELECT max(n) FROM t",
      { tables: { t: folder }, staging: toFolder([]) },
      submitting(),
    );
    await table.alter([{ widenColumn: "n", to: "long" }]);
    await expect(rowsOf(answer)).rejects.toThrow("the table's columns have changed");
  });
});
