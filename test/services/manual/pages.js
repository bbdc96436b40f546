// Runs the examples of each page of the manual, in order, in a folder that has what they speak of.
import { symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { transformSync } from "esbuild";
import { beforeAll, expect, test } from "vitest";
import { copyTable, createTable, openTable } from "../../../dist/index.js";
import { blocksOf, PAGES } from "../../../scripts/manual-pages.js";
import { ensurePython } from "../../../scripts/toolchain.js";
import { rowsOf } from "../../support/tables.js";
import { said } from "./project.js";

/** These start from nothing, as a new reader does. */
const SELF_CONTAINED = ["README.md", "docs/tutorial.md"];
/** The names that other pages' examples use without saying where they come from. */
const GIVEN = `
  const lakekit = await import("lakekit");
  Object.assign(globalThis, lakekit, { countries: ["DE", "KE"], days: 2, signal: AbortSignal.timeout(3000) });
  Object.assign(globalThis, { table: await lakekit.openTable("lake/orders"), request: Buffer.from('{"order_id":1,"ordered_at":"2026-01-01T00:00:00Z"}') });`;

const isRun = ({ language }) => ["sh", "js", "ts"].includes(language);

/** Without what differs from run to run: snapshot ids, the times of commits, and so the widths of columns. */
function lasting(output) {
  const text = output.replace(/\d{15,}/g, "ID").replace(/\S+\.\d{6}Z|(?<=ID +)\S+Z/g, "TIME");
  return text
    .replace(/─+/g, "─")
    .replace(/[ \r]+/g, " ")
    .replace(/ ?\n ?/g, "\n")
    .trim();
}

export function pagesSuite(project) {
  let orders;

  beforeAll(async () => {
    const { minio, rest } = project.servers;
    orders = await openTable("demo/orders");
    for (const name of ["orders", "events"])
      await copyTable(orders, `s3://lake/${name}`, { storageOptions: minio.properties });
    for (const name of ["orders", "old"]) await copyTable(orders, `sales.${name}`, { catalog: rest.properties });
  });

  async function bytesOf(format) {
    const scan = orders.scan({ select: ["order_id", "ordered_at", "country", "total"], limit: 20 });
    return Buffer.from(await new Response(ReadableStream.from(scan.encode(format))).arrayBuffer());
  }

  async function furnishedFolder() {
    const [csv, jsonl, parquet] = await Promise.all(["csv", "jsonl", "parquet"].map(bytesOf));
    const folder = project.place({
      ...Object.fromEntries(["orders", "january", "refunds"].map((name) => [`${name}.csv`, csv])),
      "corrections.jsonl": jsonl,
      "events.jsonl": jsonl,
      "february.parquet": parquet,
      "given.mjs": GIVEN,
    });
    for (const name of ["orders", "events"]) await copyTable(orders, join(folder, "lake", name));
    const vectors = await createTable(join(folder, "vectors"), { from: [{ id: 1 }, { id: 2 }], formatVersion: 3 });
    await vectors.delete({ where: "id = 1" });
    symlinkSync((await rowsOf(vectors.files()))[0].delete_files[0], join(folder, "deletes.puffin"));
    return folder;
  }

  function withOurServers(written) {
    const { kafka, temporal, rest, minio } = project.servers;
    const text = written
      .replaceAll("localhost:9092", kafka.brokers)
      .replaceAll("localhost:7233", temporal.address)
      .replaceAll("http://localhost:8181", rest.uri)
      .replaceAll("http://localhost:9000", minio.endpoint);
    expect(text, "an example reaches only the servers of this test").not.toMatch(
      /\b(https?|gs|abfss):\/\/(?!127\.0\.0\.1)|localhost/,
    );
    return text;
  }

  test.each(PAGES.filter((page) => blocksOf(page).some(isRun)))("%s", async (page) => {
    const isBare = SELF_CONTAINED.includes(page);
    const cwd = isBare ? project.place({ "given.mjs": "" }) : await furnishedFolder();
    const path = [join(project.folder, "node_modules/.bin"), dirname(process.execPath), dirname(ensurePython())];
    const env = { ...project.env, HOME: cwd, NO_COLOR: "1", PATH: [...path, process.env.PATH].join(":") };
    for (const block of blocksOf(page).filter((one) => isRun(one) || one.language === "properties")) {
      const [{ language, output, line }, text] = [block, withOurServers(block.text)];
      const isShell = language === "sh";
      // A sink's config is saved under its name.
      const file = isRun(block)
        ? `line-${line}.${isShell ? "sh" : "mjs"}`
        : `${/^name=(.*)/m.exec(text)[1]}.properties`;
      writeFileSync(join(cwd, file), language === "ts" ? transformSync(text, { loader: "ts" }).code : text);
      if (!isRun(block)) continue;
      const command = isShell ? `bash -euo pipefail ${file}` : `node --import ./given.mjs ${file}`;
      // A reader's commands print to a terminal, but its progress bars are not part of the output.
      const onTerminal = `stty cols 100; ${command} 2> notes || { cat notes; exit 1; }`;
      const [program, ...args] =
        isShell && output ? ["script", "-qec", onTerminal, "/dev/null"] : ["bash", "-c", command];
      const printed = await said(program, args, { cwd, env });
      if (output) expect(lasting(printed), `line ${line}`).toBe(lasting(output));
    }
  });
}
