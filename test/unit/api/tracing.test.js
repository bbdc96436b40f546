import { execFileSync } from "node:child_process";
import { tracingChannel } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import { transformSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { range } from "../../support/stores.js";
import { inMemory, numbered, onDisk, overtaken, PLACE, rowsOf } from "../../support/tables.js";

/** Each event of the three channels, with the names of the steps that it was published at. */
function record() {
  const events = new Map();
  for (const kind of ["scan", "commit", "request"]) {
    const note = (step) => (event) => events.set(event, [...(events.get(event) ?? [kind]), step]);
    const steps = Object.fromEntries(
      ["start", "end", "error", "asyncStart", "asyncEnd"].map((step) => [step, note(step)]),
    );
    tracingChannel(`lakekit.${kind}`).subscribe(steps);
    onTestFinished(() => tracingChannel(`lakekit.${kind}`).unsubscribe(steps));
  }
  const of = (kind) => [...events.keys()].filter((event) => events.get(event)[0] === kind);
  return { of, stepsOf: (event) => events.get(event).slice(1).join() };
}

test("a scan has its report, and is the parent of its requests, those of workers too", async () => {
  const rows = range(0, 300_000).map((id) => ({ id, note: String(Math.sin(id)).repeat(2) }));
  const { table } = await inMemory({}, rows);
  const { of, stepsOf } = record();
  await table.scan({ where: "note != 'a secret'", threads: 2 }).toArrow();
  const [scan] = of("scan");
  expect(of("scan")).toEqual([
    { table: PLACE, parent: undefined, report: expect.objectContaining({ rowsReturned: 300_000 }) },
  ]);
  for (const event of [scan, ...of("request")]) expect(stepsOf(event)).toBe("start,end,asyncStart,asyncEnd");
  expect(new Set(of("request").map(({ parent }) => parent))).toEqual(new Set([scan]));
  const reads = of("request").filter(({ method, location }) => method === "read" && location.endsWith(".parquet"));
  expect(reads.reduce((sum, { bytes }) => sum + bytes, 0)).toBe(scan.report.dataBytesRead);
});

test("a scan that is left ends, and one that fails has the error", async () => {
  const { table, storage, open } = await inMemory({}, numbered(0, 5), numbered(5, 9));
  const read = (location, ...rest) =>
    location.endsWith(".parquet") ? Promise.reject(new Error("unplugged")) : storage.read(location, ...rest);
  const broken = await open({ ...storage, read });
  const { of, stepsOf } = record();
  for await (const _ of table.scan()) break;
  const error = await rowsOf(broken.scan()).catch((thrown) => thrown);
  expect(of("scan").map(stepsOf)).toEqual(["start,end,asyncStart,asyncEnd", "start,end,error,asyncStart,asyncEnd"]);
  expect(of("scan")[1].error).toBe(error);
  expect(of("request").find((event) => event.error)).toMatchObject({ method: "read", error: { code: "io" } });
});

test("the manual's example makes OpenTelemetry spans", async () => {
  const { folder } = await onDisk({}, numbered(0, 5));
  const [, example] = /^```ts\n(import[^`]*opentelemetry.*?)^```/ms.exec(
    readFileSync("docs/guides/serving.md", "utf8"),
  );
  const program = `
    import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
    import { openTable } from "./dist/index.js";
    const exporter = new InMemorySpanExporter();
    trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }));
    ${transformSync(example, { loader: "ts" }).code}
    const table = await openTable(process.argv[1]);
    await table.scan({ where: "id > 2" }).count();
    await table.delete({ where: "id = 1", ifState: 1n }).catch(() => {});
    const ended = exporter.getFinishedSpans();
    const nameOf = (id) => ended.find((span) => span.spanContext().spanId === id)?.name;
    console.log(JSON.stringify(ended.map(({ name, attributes, status, parentSpanContext }) =>
      ({ name, attributes, failed: status.code === 2, parent: nameOf(parentSpanContext?.spanId) }))));`;
  const spans = JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", program, folder]));
  const attributes = { "lakekit.table": folder };
  expect(spans).toContainEqual({ name: "scan", attributes: { ...attributes, "lakekit.rows": 2 }, failed: false });
  expect(spans).toContainEqual({ name: "delete", attributes, failed: true });
  expect(spans).toContainEqual(expect.objectContaining({ name: "read", parent: "scan" }));
});

test("a commit covers all its attempts, and the scans that it makes", async () => {
  const { table, storage, open } = await inMemory({}, numbered(0, 5));
  const late = await open(overtaken(storage, () => table.append(numbered(5, 6))));
  const { of } = record();
  const result = await late.delete({ where: "id = 1" });
  const [deleting, rival] = of("commit");
  expect([deleting, rival.operation]).toEqual([
    { table: PLACE, operation: "delete", parent: undefined, result },
    "append",
  ]);
  expect(of("request").filter(({ method, parent }) => method === "putIfAbsent" && parent === deleting)).toHaveLength(2);
  expect(new Set(of("scan").map(({ parent }) => parent))).toEqual(new Set([deleting]));

  const error = await late.delete({ where: "id = 2", ifState: 1n }).catch((thrown) => thrown);
  expect([error.code, of("commit")[2].error]).toEqual(["conflict", error]);
});
