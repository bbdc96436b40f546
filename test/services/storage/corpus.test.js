// The interop tests check the corpus against other engines. Here each of its reads must give the same from S3.
import { createHash } from "node:crypto";
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ensurePython, root } from "../../../scripts/toolchain.js";
import { openPuffin, openTable, vectorCache } from "../../../src/api/index.ts";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { run } from "../support/command.js";
import { filesIn, upload } from "../support/files.js";
import { startMinio } from "../support/minio.js";

const SHARED = join(root, "..", "shared");
const CORPUS = join(SHARED, "corpus");
const COPY = "s3://lake/corpus";
const STATES = {
  "--snapshot": String,
  "--version": Number,
  "--ref": String,
  "--as-of": String,
  "--table-format": String,
};

const cases = existsSync(CORPUS) ? [...filesIn(join(CORPUS, "expected"))].map(([, json]) => JSON.parse(json)) : [];

async function rowsFor(location, { verb = "scan", args }, storageOptions) {
  if (verb === "puffin") {
    const file = await openPuffin(location, { storageOptions });
    return args.includes("--metadata") ? file.blobs() : file.vectors();
  }
  const flags = new Map(args.map((flag, at) => [flag, args[at + 1]]));
  const state = Object.entries(STATES)
    .filter(([flag]) => flags.has(flag))
    .map(([flag, parse]) => [
      flag.slice(2).replace(/-(.)/, (_, letter) => letter.toUpperCase()),
      parse(flags.get(flag)),
    ]);
  const table = await openTable(location, {
    ...Object.fromEntries(state),
    storageOptions,
    guessVersion: true,
    onWarning() {},
  });
  return table.scan({ select: flags.get("--select")?.split(","), threads: 1 });
}

/** Batches may be cut differently, so it is the rows that are compared. */
async function outcome(...given) {
  try {
    const hash = createHash("md5");
    for await (const chunk of (await rowsFor(...given)).encode("jsonl")) hash.update(chunk);
    return hash.digest("hex");
  } catch (error) {
    if (error.name !== "LakeError") throw error;
    return `refused: ${error.code}`;
  }
}

describe.skipIf(cases.length === 0)("the conformance corpus on S3", () => {
  let minio;
  beforeAll(async () => {
    minio = await startMinio();
    const files = [...filesIn(CORPUS)].filter(([name]) => !name.startsWith("expected/"));
    await upload(openStorage(COPY, minio), COPY, files);
  });
  afterAll(() => minio?.stop());

  test.each(cases)("$path", async ({ path, checks }) => {
    for (const check of checks) {
      const local = await outcome(join(CORPUS, path), check);
      expect(await outcome(`${COPY}/${path}`, check, minio.properties), check.args.join(" ")).toBe(local);
    }
  });

  test("a second scan takes every stored vector from the cache", async () => {
    const counts = [];
    vectorCache.clear();
    for (let pass = 0; pass < 2; pass++) {
      const before = vectorCache.stats();
      for (const { path, features, checks } of cases) {
        if (features.some((feature) => /vector/.test(feature)) && !checks[0].error && !checks[0].verb)
          await outcome(`${COPY}/${path}`, checks[0], minio.properties);
      }
      const { hits, misses } = vectorCache.stats();
      counts.push({ hits: hits - before.hits, misses: misses - before.misses });
    }
    const [first, second] = counts;
    expect(first.misses).toBeGreaterThan(10);
    expect(second).toEqual({ hits: first.hits + first.misses, misses: 0 });
  });

  test.runIf(process.env.LAKEKIT_SOAK)(
    "the checker passes, with its random filters",
    { timeout: 3_600_000 },
    async () => {
      const command = `'${process.execPath}' test/services/storage/s3-command.js '${realpathSync(CORPUS)}' ${COPY}`;
      const args = [
        join(SHARED, "conformance", "check.py"),
        "--corpus",
        CORPUS,
        "--command",
        command,
        "--filters",
        "2",
      ];
      const { status, stdout } = await run(ensurePython(), args, { env: minio.env });
      console.log(stdout);
      expect(status).toBe(0);
    },
  );
});
