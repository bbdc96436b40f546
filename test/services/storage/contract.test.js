// What lakekit relies on in every store.
import { randomBytes, randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { CheckedStorage } from "../../../src/storage/checked-storage.ts";
import { memoryStorage } from "../../../src/storage/memory-storage.ts";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { idsOf, range } from "../../support/stores.js";
import { startAzurite } from "../support/azurite.js";
import { hasFakeGcs, startFakeGcs } from "../support/fake-gcs.js";
import { upload } from "../support/files.js";
import { startMinio } from "../support/minio.js";
import { serveFiles } from "../support/web.js";
import { deltaWithVectors, icebergWithVectors, SURVIVORS } from "./tables.js";

const MIB = 1 << 20;
const ODD_NAMES = ["a b", "a+b", "a%20b", "100%", "k=v&x", "é漢😀", "q?#", "it's (1)", "<&>", "~*!"];

const withStorage = (server) => ({ ...server, storage: openStorage(server.root, server) });

const STORES = {
  memory: { start: () => ({ root: "memory://lake", storage: memoryStorage() }) },
  local: {
    start() {
      const root = mkdtempSync(join(tmpdir(), "lakekit-"));
      return withStorage({ root, stop: () => rmSync(root, { recursive: true }) });
    },
  },
  S3: { start: async () => withStorage({ ...(await startMinio()), root: "s3://lake" }) },
  Azure: { start: async () => withStorage(await startAzurite()) },
  "Google Cloud": { start: async () => withStorage(await startFakeGcs()), skip: !hasFakeGcs },
  HTTP: {
    readOnly: true,
    async start() {
      const files = new Map();
      const server = await serveFiles(files);
      const put = (folder, given) => {
        for (const [name, bytes] of given) files.set(`${folder.slice(server.endpoint.length + 1)}/${name}`, bytes);
      };
      return withStorage({ ...server, root: server.endpoint, put });
    },
  },
};

for (const [kind, { start, readOnly, skip }] of Object.entries(STORES)) {
  describe.skipIf(skip)(kind, () => {
    let server;
    let store;
    let folder;
    const put = (files) => (server.put ?? upload.bind(null, server.storage))(folder, Object.entries(files));
    const textOf = async (name) => Buffer.from(await store.readAll(`${folder}/${name}`)).toString();
    const namesIn = async (path) => (await store.list(path)).map(({ name, folder }) => (folder ? `${name}/` : name));
    // What does not apply to a store is no test of it, and so is not reported as skipped.
    const writes = readOnly ? () => {} : test;
    const refuses = readOnly ? test : () => {};

    beforeAll(async () => {
      server = await start();
      store = new CheckedStorage(server.storage);
    });
    beforeEach(() => {
      folder = `${server.root}/${randomUUID()}`;
    });
    afterAll(() => server?.stop?.());

    test("ranges come back exactly, and stop at the end of the file", async () => {
      const bytes = randomBytes(300_000);
      await put({ file: bytes });
      const file = `${folder}/file`;
      expect((await store.stat(file)).size).toBe(bytes.length);
      expect(Buffer.from(await store.read(file, 1234, 100_000)).equals(bytes.subarray(1234, 101_234))).toBe(true);
      for (const [asked, start] of [
        [{ last: 10 }, 299_990],
        [{ last: MIB }, 0],
        [{ offset: 299_999, length: 50 }, 299_999],
        [{ offset: 300_000, length: 50 }, 300_000],
      ]) {
        const part = await store.readPart(file, asked);
        expect(part.status.size).toBe(bytes.length);
        expect(Buffer.from(part.bytes).equals(bytes.subarray(start))).toBe(true);
      }
      await expect(store.read(file, 299_990, 20)).rejects.toMatchObject({ file });
    });

    test("an empty file is not a missing one", async () => {
      await put({ empty: "" });
      expect(await textOf("empty")).toBe("");
      expect((await store.readPart(`${folder}/empty`, { last: 8 })).bytes).toHaveLength(0);
      expect(await store.find(`${folder}/missing`)).toBeUndefined();
      expect(await store.find(folder)).toBeUndefined();
      await expect(store.read(`${folder}/missing`, 0, 1)).rejects.toMatchObject({ code: "not-found" });
    });

    test("names are taken as they are spelled", async () => {
      await put(Object.fromEntries(ODD_NAMES.map((name) => [`${name}/${name}`, `is ${name}`])));
      for (const name of ODD_NAMES) {
        expect(await textOf(`${name}/${name}`)).toBe(`is ${name}`);
        if (!readOnly) expect(await namesIn(`${folder}/${name}`)).toEqual([name]);
      }
      if (!readOnly) expect(await namesIn(folder)).toEqual(ODD_NAMES.toSorted().map((name) => `${name}/`));
    });

    test("the etag is the same however it is asked for, and changes with the content", async () => {
      await put({ file: "one" });
      const { etag } = await store.stat(`${folder}/file`);
      expect(etag).toBeTruthy();
      expect((await store.readPart(`${folder}/file`, { last: 1 })).status.etag).toBe(etag);
      await put({ file: "two" });
      expect((await store.stat(`${folder}/file`)).etag).not.toBe(etag);
    });

    test("an aborted call says so", async () => {
      const aborted = new CheckedStorage(server.storage, AbortSignal.abort());
      await expect(aborted.find(`${folder}/file`)).rejects.toMatchObject({ code: "aborted" });
    });

    test.each([
      ["an Iceberg", icebergWithVectors],
      ["a Delta", deltaWithVectors],
    ])("%s table with deletion vectors is found and read", async (_, make) => {
      await put(Object.fromEntries(make().files));
      const where = kind === "memory" ? { storage: server.storage } : { storageOptions: server.properties };
      expect(await idsOf(openTable(folder, where))).toEqual(SURVIVORS);
    });

    refuses("a write is refused", async () => {
      await expect(store.create(`${folder}/file`)).rejects.toThrow("read-only");
      await expect(store.putIfAbsent(`${folder}/file`, new Uint8Array(1))).rejects.toMatchObject({
        code: "unsupported",
      });
    });

    writes("a listing has what is directly in the folder, and nothing of its namesakes", async () => {
      await put({ "t/a": "1", "t/sub/b": "2", "t/sub/deep/c": "3", "t2/d": "4", "t.txt": "5" });
      expect(await namesIn(`${folder}/t`)).toEqual(["a", "sub/"]);
      expect(await namesIn(`${folder}/none`)).toEqual([]);
    });

    writes("a listing of over a thousand names is whole, from any name on", async () => {
      const names = range(0, 1100).map((at) => String(at).padStart(4, "0"));
      await put(Object.fromEntries(names.map((name) => [name, ""])));
      expect(await namesIn(folder)).toEqual(names);
      const later = (await store.list(folder, "0050")).map(({ name }) => name);
      expect(later.filter((name) => name >= "0050")).toEqual(names.slice(50));
    });

    writes("a large file appears whole when it is closed, and not before", async () => {
      for (const size of [8 * MIB, 16 * MIB + 1]) {
        const [file, bytes] = [`${folder}/${size}`, randomBytes(size)];
        const writer = await store.create(file);
        for (let at = 0; at < size; at += 3 * MIB) await writer.write(bytes.subarray(at, at + 3 * MIB));
        expect(await store.find(file)).toBeUndefined();
        await writer.close();
        expect(bytes.equals(await store.readAll(file))).toBe(true);
      }
    });

    writes("an aborted file leaves what was there", async () => {
      await put({ file: "before" });
      const writer = await store.create(`${folder}/file`);
      await writer.write(new Uint8Array(9 * MIB));
      await writer.abort();
      expect(await textOf("file")).toBe("before");
      expect(await namesIn(folder)).toEqual(["file"]);
    });

    writes("of racing conditional puts exactly one wins, and its bytes stay", async () => {
      for (let round = 0; round < 10; round++) {
        const race = range(0, 8).map((id) => store.putIfAbsent(`${folder}/${round}`, Buffer.from(`writer ${id}`)));
        const won = await Promise.all(race);
        expect(won.filter(Boolean)).toHaveLength(1);
        expect(await textOf(round)).toBe(`writer ${won.indexOf(true)}`);
      }
      expect(await namesIn(folder)).toEqual(range(0, 10).map(String));
    });

    writes("a deletion removes one file, and may be repeated", async () => {
      await put({ a: "1", ab: "2" });
      await store.delete(`${folder}/a`);
      await store.delete(`${folder}/a`);
      expect(await namesIn(folder)).toEqual(["ab"]);
    });
  });
}
