import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { connectCluster } from "../../../dist/cluster/index.js";
import { createTable, openTable } from "../../../dist/index.js";
import { range, toFolder } from "../../support/stores.js";
import { idsOf, numbered, rowsOf } from "../../support/tables.js";
import { makeCertificate } from "../support/certificate.js";
import { startLakekit } from "../support/command.js";
import { startMinio } from "../support/minio.js";
import { freePort } from "../support/server.js";
import { startGate } from "./gate.js";
import { startTemporal, startWorker } from "./temporal.js";

const CORPUS = "../shared/corpus";
const staging = "s3://lake/staging";
let temporal;
let minio;
let cluster;
let workers;
let metricsPort;
let storageOptions;

beforeAll(async () => {
  [temporal, minio, metricsPort] = await Promise.all([startTemporal(), startMinio(), freePort()]);
  storageOptions = minio.properties;
  workers = await Promise.all(
    [["--metrics", metricsPort], []].map((more) => startWorker(temporal, ["--slots", 2, ...more], minio.env)),
  );
  cluster = await connectCluster({ address: temporal.address });
});

afterAll(async () => {
  await cluster?.close();
  await Promise.all([...(workers ?? []), temporal, minio].map((server) => server?.stop()));
});

const lakekit = (...args) => startLakekit([...args, "--cluster", temporal.address], minio.env);
const open = (location) => openTable(location, { storageOptions });
const filesIn = (folder) =>
  existsSync(folder)
    ? readdirSync(folder, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ name }) => name)
    : [];
const KINDS = {
  iceberg: { formatVersion: 3 },
  delta: { tableFormat: "delta", properties: { "delta.enableDeletionVectors": true } },
};

/** Every seventh id is deleted. */
async function withDeletes(location, options, files, rows = 10) {
  const from = numbered(0, files * rows).map((row) => ({ ...row, part: Math.floor(row.id / rows) }));
  const schema = "id int not null, note string, part int";
  const table = await createTable(location, { schema, partitionBy: "part", from, storageOptions, ...options });
  await table.delete({ where: `id IN (${range(0, files * rows).filter((id) => id % 7 === 0)})` });
  return { table, ids: range(0, files * rows).filter((id) => id % 7 !== 0) };
}

async function until(isMet) {
  while (!(await isMet())) await sleep(50);
}

test.each(Object.keys(KINDS))("%s on S3: each command gives what it gives without a cluster", async (kind) => {
  const [source, copy, parts] = ["source", "copy", "parts"].map((name) => `s3://lake/${kind}/${name}`);
  const { table, ids } = await withDeletes(source, KINDS[kind], 6);
  const run = async (...args) => {
    const done = await lakekit(...args, "--staging", staging, "--unit-size", "2KB").ended;
    expect(done).toMatchObject({ status: 0 });
    return done.stdout;
  };
  expect(await run("count", source, "--where", "id > 20")).toBe(`${ids.filter((id) => id > 20).length}\n`);
  const totals = ["sql", "--table", `t=${source}`, "SELECT id % 2 AS odd, count(*) AS n FROM t GROUP BY 1 ORDER BY 1"];
  const odd = ids.filter((id) => id % 2 === 1).length;
  expect(await run(...totals, "--format", "csv")).toBe(`odd,n\n0,${ids.length - odd}\n1,${odd}\n`);
  await run("scan", source, "-o", `${parts}/`, "--format", "parquet", "--select", "id,note");
  expect(await rowsOf((await open(parts)).scan())).toEqual(await rowsOf(table.scan({ select: ["id", "note"] })));
  await run("copy", source, copy, "--table-format", kind === "delta" ? "iceberg" : "delta");
  expect([await idsOf(await open(copy)), await rowsOf((await open(copy)).history())]).toEqual([
    ids,
    [expect.anything()],
  ]);
  expect(await run("compact", source)).toMatch(/6 data files rewritten as 6.*To undo/s);
  await table.refresh();
  expect([await idsOf(table), (await table.info()).filesWithDeletes]).toEqual([ids, 0]);
  await expect(open(staging)).rejects.toMatchObject({ code: "not-found" });
});

const corpusCases = (existsSync(CORPUS) ? readdirSync(`${CORPUS}/expected`, { recursive: true }) : [])
  .filter((name) => /(iceberg|delta)\/.*\.json$/.test(name))
  .map((name) => JSON.parse(readFileSync(`${CORPUS}/expected/${name}`, "utf8")))
  .filter(({ features }) => features.some((feature) => /delet/.test(feature)));

test.skipIf(corpusCases.length === 0)(
  "the corpus's tables with deletes read as they do locally, row group by row group",
  { timeout: 900_000 },
  async () => {
    const folder = toFolder([]);
    const outcome = (promise) =>
      promise.then(
        (value) => value,
        ({ code, file }) => ({ code, file }),
      );
    let splitCases = 0;
    const compare = async ({ path }) => {
      const [location, parts] = [join(CORPUS, path), join(folder, path)];
      const options = { staging: join(folder, "staging"), unitSize: 1 };
      const local = async () => {
        const scan = (await openTable(location)).scan();
        return [await scan.count(), await new Response(ReadableStream.from(scan.encode("jsonl"))).text()];
      };
      const remote = async () => {
        const counted = await (await cluster.count(location, options)).result();
        const { tasks } = await (await cluster.scan(location, parts, { ...options, format: "jsonl" })).result();
        if (tasks > (await (await openTable(location)).info()).dataFiles) splitCases++;
        return [
          counted.rows,
          filesIn(parts)
            .sort()
            .map((name) => readFileSync(join(parts, name), "utf8"))
            .join(""),
        ];
      };
      expect(await outcome(remote()), path).toEqual(await outcome(local()));
    };
    const waiting = [...corpusCases];
    await Promise.all(
      range(0, 4).map(async () => {
        while (waiting.length > 0) await compare(waiting.pop());
      }),
    );
    expect(splitCases).toBeGreaterThan(0);
  },
);

test("a worker without vector support fails the job", async () => {
  const folder = toFolder([]);
  await withDeletes(join(folder, "t"), KINDS.iceberg, 2);
  const worker = await startWorker(temporal, ["--task-queue", "old", "--without", "deletion-vectors"]);
  onTestFinished(() => worker.stop());
  const done = await lakekit("scan", join(folder, "t"), "-o", join(folder, "out/"), "--task-queue", "old").ended;
  expect(done).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^lakekit: \S+json: a worker does not support deletion-vectors/m),
  });
  expect(filesIn(join(folder, "out"))).toEqual([]);
});

test("TLS and an API key come from Temporal's variables, and a wrong key stays out of the error", async () => {
  const { ids } = await withDeletes("s3://lake/guarded", KINDS.iceberg, 2);
  const certificate = makeCertificate(toFolder([]));
  const gate = await startGate(temporal, certificate, "right-secret");
  onTestFinished(gate.stop);
  const envWith = (key) => ({
    ...minio.env,
    TEMPORAL_API_KEY: key,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: certificate.cert,
    TEMPORAL_TLS_SERVER_NAME: "localhost",
    TEMPORAL_TASK_QUEUE: "guarded",
  });
  const worker = await startWorker(gate, [], envWith("right-secret"));
  onTestFinished(() => worker.stop());
  const count = ["count", "s3://lake/guarded", "--staging", staging];
  const run = (args, key) => startLakekit([...args, "--cluster", gate.address], envWith(key)).ended;
  expect(await run(count, "right-secret")).toMatchObject({ status: 0, stdout: `${ids.length}\n` });
  for (const args of [count, ["worker"]]) {
    const { status, stderr } = await run(args, "wrong-secret");
    expect([status, stderr]).toEqual([1, expect.stringContaining("unknown key")]);
    expect(stderr).not.toContain("secret");
  }
});

test("a worker reports its vector cache, and SIGHUP clears it", async () => {
  const location = join(toFolder([]), "t");
  await withDeletes(location, KINDS.iceberg, 20);
  const entries = async () =>
    Number(
      /^\w*lakekit_vector_cache_entries\S* (\d+)/m.exec(
        await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text(),
      )?.[1],
    );
  await until(
    async () =>
      (await (await cluster.scan(location, `${toFolder([])}/`, { staging, unitSize: 1 })).result()) &&
      (await entries()) > 0,
  );
  workers[0].signal("SIGHUP");
  await until(async () => (await entries()) === 0);
  expect(await workers[0].says(/cache has been cleared/)).toBeTruthy();
});

test("cancelling stops the job and removes its files", async () => {
  const folder = toFolder([]);
  await withDeletes(join(folder, "t"), KINDS.iceberg, 200);
  const client = lakekit(
    "copy",
    join(folder, "t"),
    join(folder, "copy"),
    "--staging",
    join(folder, "staging"),
    "--unit-size",
    1,
  );
  await until(() => filesIn(join(folder, "copy")).length > 3);
  expect(await client.stop("SIGINT")).toMatchObject({ status: 1, stderr: expect.stringContaining("was cancelled") });
  expect([filesIn(join(folder, "copy")), filesIn(join(folder, "staging"))]).toEqual([[], []]);
});

test("killing the client, the workers and the server changes no result", { timeout: 400_000 }, async () => {
  const [source, copy] = ["s3://lake/kills/source", join(toFolder([]), "copy")];
  const { ids } = await withDeletes(source, KINDS.iceberg, 120);
  const client = lakekit("copy", source, copy, "--staging", staging, "--unit-size", 1);
  const [, id] = await client.says(/Started job (\S+)\./);
  const written = (count) => until(() => filesIn(copy).length >= count);
  await written(5);
  await client.stop();
  for (const at of [0, 1]) {
    await workers[at].stop();
    workers[at] = await startWorker(temporal, [], minio.env);
    await written(filesIn(copy).length + 3);
    if (at === 0) await temporal.restart();
  }
  expect(await lakekit("job", id).ended).toMatchObject({ status: 0, stdout: expect.stringContaining("to 120 files") });
  const table = await openTable(copy);
  expect([await idsOf(table), (await rowsOf(table.history())).length]).toEqual([ids, 1]);
  expect(filesIn(copy).filter((name) => name.endsWith(".parquet"))).toHaveLength(120);
});
