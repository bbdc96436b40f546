import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createTable, openCatalog, openTable } from "../../../src/api/index.ts";
import { CheckedStorage } from "../../../src/storage/checked-storage.ts";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { withIds } from "../../support/parquet.js";
import { collect, idsOf, range, toFolder } from "../../support/stores.js";
import { lakekit } from "../support/command.js";
import { startMinio } from "../support/minio.js";
import { startRestCatalog } from "../support/rest-catalog.js";
import { expiringKeys, inFrontOf, json, oauthGate, sigV4Gate, withMembers } from "./gates.js";

let minio;
let rest;
let store;

const make = (name, catalog = rest.uri, more = {}) => createTable(name, { catalog, schema: "id int", ...more });
const sortedIds = async (name, catalog = rest.uri) => (await idsOf(openTable(name, { catalog }))).sort((a, b) => a - b);
const namesIn = async (rows) => (await collect(rows.rows())).map((row) => row.table ?? row.namespace);
const isCommit = ({ method, url }) => method === "POST" && /\/tables\/[^/]+$/.test(url) && !url.endsWith("/rename");

/** The catalog, with this in place of the config of `shared.ids`. */
function servingConfig(config) {
  return inFrontOf(rest.uri, async ({ url }) => {
    if (!url.endsWith("/ids")) return undefined;
    const text = await (await fetch(rest.uri + url)).text();
    return { status: 200, body: text.replace(/"config":\{.*?\}/, `"config":${JSON.stringify(config)}`) };
  });
}

async function filesUnder(folder) {
  const entries = await store.list(folder);
  const inner = entries.map(({ name, folder: isFolder }) =>
    isFolder ? filesUnder(`${folder}/${name}`) : `${folder}/${name}`,
  );
  return (await Promise.all(inner)).flat();
}

beforeAll(async () => {
  minio = await startMinio();
  rest = await startRestCatalog(minio);
  // The keys come from the catalog.
  process.env.AWS_ENDPOINT_URL = minio.endpoint;
  store = new CheckedStorage(openStorage("s3://lake", minio));
  await make("shared.ids", rest.uri, { from: withIds([1, 2]) });
});
afterAll(async () => {
  await rest?.stop();
  await minio?.stop();
});

describe("tables and namespaces", () => {
  test("nested namespaces and odd names are made, listed over pages, renamed and dropped", async () => {
    const proxy = await inFrontOf(rest.uri);
    const catalog = await openCatalog({ uri: proxy.endpoint, "rest-page-size": 2 });
    const names = ["tree.a", "tree.b & c?", "tree.é+", "tree.in ner.deep.t"];
    for (const [id, name] of names.entries()) await make(name, catalog, { from: [{ id }] });
    for (const [id, name] of names.entries()) expect(await sortedIds(name, catalog)).toEqual([id]);
    expect(await namesIn(catalog.tables("tree"))).toEqual(names);
    expect(proxy.requests.some(({ url }) => /pageToken=./.test(url))).toBe(true);
    expect(await namesIn(catalog.namespaces("tree"))).toEqual(["tree.in ner", "tree.in ner.deep"]);

    await expect(make("tree.a", catalog)).rejects.toMatchObject({ code: "already-exists" });
    await expect(catalog.renameTable("tree.a", names[1])).rejects.toMatchObject({ code: "already-exists" });
    await catalog.renameTable("tree.a", "moved.a");
    await expect(openTable("tree.a", { catalog })).rejects.toMatchObject({ code: "not-found" });
    expect(await sortedIds("moved.a")).toEqual([0]);
    await expect(collect(catalog.tables("absent").rows())).rejects.toMatchObject({ code: "not-found" });
  });

  test("the command lists and drops through a .pyiceberg.yaml, and its undo works", async () => {
    const home = toFolder([[".pyiceberg.yaml", `catalog:\n  default:\n    uri: ${rest.uri}\n`]]);
    const command = (...args) => lakekit(args, { env: { HOME: home } });
    await command("create", "cli.t", "--catalog", "default", "--schema", "id int");
    await (await openTable("cli.t", { catalog: rest.uri })).append(withIds([7]));
    expect((await command("tables", "cli", "--format", "csv")).stdout).toBe("table,namespace,name\ncli.t,cli,t\n");
    expect(await command("drop", "cli.t")).toMatchObject({ status: 2, stderr: expect.stringContaining("--catalog") });
    expect((await command("drop", "cli.t", "--catalog", "default", "--purge", "--dry-run")).stdout).toMatch(
      /^Would drop/,
    );
    const { stdout } = await command("drop", "cli.t", "--catalog", "default");
    expect(await command("count", "cli.t", "--catalog", rest.uri)).toMatchObject({ status: 1 });
    await command(.../To undo: lakekit (.*)/.exec(stdout)[1].split(" "));
    const dryRun = (...args) => command(...args, "--catalog", "default", "--dry-run");
    expect((await dryRun("rename", "cli.t", "cli.u")).stdout).toMatch(/^Would rename cli.t to cli.u/);
    expect((await dryRun("register", "cli.v", "unread.metadata.json")).stdout).toMatch(/^Would register cli.v/);
    expect((await dryRun("register", "cli.t", "unread.metadata.json")).stderr).toContain("already has cli.t");
    expect((await command("tables", "cli", "--format", "csv")).stdout).toBe("table,namespace,name\ncli.t,cli,t\n");
    await command("rename", "cli.t", "cli.u", "--catalog", "default");
    expect((await command("scan", "cli.u", "--catalog", "default")).stdout).toBe('{"id":7}\n');
  });

  test("a purge deletes the table's files, and none outside its location", async () => {
    const warnings = [];
    const catalog = await openCatalog(rest.uri, { onWarning: (message) => warnings.push(message) });
    const table = await make("purged.t", catalog, { from: withIds([1, 2]) });
    await table.delete({ where: "id = 1" });
    await make("purged.t2", catalog, { from: withIds([3]) });
    await table.alter({ setProperty: "write.data.path", to: `${table.location}2/data` });
    await table.append(withIds([4]));
    const outside = await filesUnder(`${table.location}2`);
    await catalog.dropTable("purged.t", { purge: true });
    expect(await filesUnder(table.location)).toEqual([]);
    expect(await filesUnder(`${table.location}2`)).toEqual(outside);
    expect(warnings).toEqual([expect.stringMatching(/files outside .* are kept: 1/)]);
  });

  test("the warehouse is asked for, and the server's prefix is used", async () => {
    const proxy = await inFrontOf(rest.uri, ({ method, url, body }) => {
      if (url === "/api/v1/config?warehouse=arn%3Aa%2Fb")
        return json({ defaults: {}, overrides: { prefix: "w/a%2Fb" } });
      if (!url.startsWith("/api/v1/w/a%2Fb/")) return { status: 404 };
      return withMembers(rest.uri, { method, url: url.replace("/api/v1/w/a%2Fb/", "/v1/"), body }, { more: 1 });
    });
    expect(await sortedIds("shared.ids", { uri: `${proxy.endpoint}/api/`, warehouse: "arn:a/b" })).toEqual([1, 2]);
  });

  test("server-side scan planning is refused by name", async () => {
    const proxy = await servingConfig({ "scan-planning-mode": "server" });
    await expect(openTable("shared.ids", { catalog: proxy.endpoint })).rejects.toThrow("server-side scan planning");
  });
});

describe("credentials", () => {
  test("OAuth2 tokens are renewed before they expire, and when they are revoked", async () => {
    const { tokens, fault } = oauthGate({ id: "me", secret: "s3:cr&t", seconds: 1 });
    const proxy = await inFrontOf(rest.uri, fault);
    const table = await make("oauth.t", { uri: proxy.endpoint, credential: "me:s3:cr&t" });
    await sleep(1100);
    proxy.take();
    await table.refresh();
    expect(proxy.take().requests.map(({ status }) => status)).toEqual([200, 200]);
    tokens.clear();
    await table.append(withIds([1]));
    expect(await sortedIds("oauth.t")).toEqual([1]);

    const error = await openCatalog({ uri: proxy.endpoint, credential: "me:wrong-secret" }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "unauthorized", message: expect.stringContaining("invalid_client") });
    expect(error.stack).not.toContain("wrong-secret");
  });

  test("a token goes to its catalog, and not where that redirects or points", async () => {
    const other = await inFrontOf(rest.uri);
    const token = "bearer-secret";
    const proxy = await inFrontOf(rest.uri, ({ url, headers }) => {
      if (headers.authorization !== `Bearer ${token}`) return json({ error: { message: headers.authorization } }, 401);
      if (url.includes("warehouse=moved")) return json({ defaults: {}, overrides: { uri: other.endpoint } });
      return url.endsWith("/ids") && { status: 307, headers: { location: other.endpoint + url } };
    });
    const catalog = { uri: proxy.endpoint, token, "header.x-key": "header-secret" };
    expect(await sortedIds("shared.ids", catalog)).toEqual([1, 2]);
    await expect(openCatalog({ ...catalog, warehouse: "moved" })).rejects.toThrow("make that its uri");
    expect(other.requests).toHaveLength(1);
    expect(JSON.stringify(other.requests[0].headers)).not.toContain("secret");
    await expect(openCatalog({ ...catalog, token: "other-secret" })).rejects.toThrow(
      /denied: [^ ]* answered 401 \(\W*(Bearer )?\*\*\*\)/,
    );
  });

  test("requests are signed as AWS signs them, and a catalog that Glue federates is reached at its REST endpoint", async () => {
    const credentials = { accessKeyId: "glue-id", secretAccessKey: "glue-secret", sessionToken: "glue-session" };
    const gate = sigV4Gate({ credentials, region: "eu-north-1", service: "glue" });
    const proxy = await inFrontOf(rest.uri, async (seen) => {
      const denial = await gate(seen);
      seen.url = seen.url.replace(/^\/iceberg/, "");
      return denial;
    });
    const glue = {
      endpoint: proxy.endpoint,
      region: "eu-north-1",
      id: "012345678901:federated",
      "access-key-id": "glue-id",
      "session-token": "glue-session",
    };
    const catalog = {
      type: "glue",
      warehouse: "s3://lake/glue",
      glue: { ...glue, "secret-access-key": "glue-secret" },
    };
    const table = await make("glued.a b+é", catalog, { from: withIds([1]) });
    // Glue leaves the choice of a location to its clients.
    const { body } = proxy.requests.findLast(({ method, url }) => method === "POST" && url.endsWith("/tables"));
    expect(JSON.parse(body).location).toBe(table.location);
    expect(await namesIn((await openCatalog(catalog)).tables("glued"))).toEqual(["glued.a b+é"]);
    expect(proxy.requests[0].url).toBe("/v1/config?warehouse=012345678901%3Afederated");
    const wrong = openCatalog({ type: "glue", glue: { ...glue, "secret-access-key": "wrong" } });
    await expect(wrong).rejects.toMatchObject({ code: "unauthorized" });
  });

  test.each([
    ["when they say that they expire, from the table", true, false],
    ["once the store turns them down, from the credentials route", false, true],
  ])("vended keys are renewed %s", async (_, tellsExpiry, hasRoute) => {
    const keys = await expiringKeys(minio, 2000);
    const grants = async () => {
      const { id, secret, token, expires } = await keys.issue();
      const config = {
        "s3.endpoint": keys.proxy.endpoint,
        "s3.access-key-id": id,
        "s3.secret-access-key": secret,
        "s3.session-token": token,
        ...(tellsExpiry && { "s3.session-token-expires-at-ms": String(expires) }),
      };
      const decoy = { prefix: "s3://lake/", config: { ...config, "s3.secret-access-key": "not for this table" } };
      return { "storage-credentials": [decoy, { prefix: "s3://lake/warehouse/vended", config }] };
    };
    const routes = ["GET ", "POST "].flatMap((method) =>
      ["", "/credentials"].map((end) => `${method}/v1/{prefix}/namespaces/{namespace}/tables/{table}${end}`),
    );
    const proxy = await inFrontOf(rest.uri, async (seen) => {
      if (seen.url.endsWith("/config")) return hasRoute && json({ defaults: {}, overrides: {}, endpoints: routes });
      if (seen.url.endsWith("/credentials")) return json(await grants());
      const wants = seen.method === "GET" && /vended-credentials/.test(seen.headers["x-iceberg-access-delegation"]);
      return wants && withMembers(rest.uri, seen, await grants());
    });
    const name = `vended.t${hasRoute}`;
    await make(name, rest.uri, { from: withIds([1]) });
    const table = await openTable(name, { catalog: proxy.endpoint });
    expect(await idsOf(table)).toEqual([1]);
    await sleep(2100);
    keys.proxy.take();
    expect(await idsOf(table)).toEqual([1]);
    expect(keys.proxy.requests[0].status).toBe(tellsExpiry ? 206 : 400);
    expect(proxy.requests.some(({ url }) => url.endsWith("/credentials"))).toBe(hasRoute);
    await table.append(withIds([2]));
    expect(await sortedIds(name)).toEqual([1, 2]);
  });

  test("a catalog cannot send the user's keys to another endpoint than the user's", async () => {
    const other = await inFrontOf(minio.endpoint);
    const { endpoint: uri } = await servingConfig({ "s3.endpoint": other.endpoint });
    const keys = { "s3.access-key-id": minio.accessKeyId, "s3.secret-access-key": minio.secretAccessKey };
    expect(await sortedIds("shared.ids", { uri, ...keys })).toEqual([1, 2]);
    expect(other.requests).toEqual([]);
  });

  test("the user's own keys and endpoint win over the catalog's", async () => {
    const proxy = await inFrontOf(minio.endpoint);
    const storageOptions = { ...minio.properties, "s3.endpoint": proxy.endpoint };
    expect(await idsOf(openTable("shared.ids", { catalog: rest.uri, storageOptions }))).toEqual([1, 2]);
    expect(proxy.requests.length).toBeGreaterThan(0);
    storageOptions["s3.secret-access-key"] = "wrong";
    await expect(idsOf(openTable("shared.ids", { catalog: rest.uri, storageOptions }))).rejects.toThrow("denied");
  });
});

describe("commits", () => {
  test("racing writers lose nothing", async () => {
    const proxy = await inFrontOf(rest.uri);
    await make("race.t");
    const write = async (writer) => {
      const table = await openTable("race.t", { catalog: proxy.endpoint });
      for (const id of range(writer * 5, writer * 5 + 5)) await table.append([{ id }]);
    };
    await Promise.all(range(0, 4).map(write));
    expect(await sortedIds("race.t")).toEqual(range(0, 20));
    expect(proxy.requests.some(({ status }) => status === 409)).toBe(true);
  });

  test.each(["drop-reply", "busy-after", "cut", "drop-request", "busy"])(
    "after %s each change lands exactly once, though another commit comes between",
    async (fault) => {
      const name = `once.${fault}`;
      let isArmed = true;
      let isHit = false;
      const proxy = await inFrontOf(rest.uri, async (seen) => {
        if (isHit && seen.method === "GET") {
          isHit = false;
          await (await openTable(name, { catalog: rest.uri })).append(withIds([9]));
        }
        if (seen.method === "GET" || seen.url.endsWith("/namespaces") || seen.url.endsWith("/tables")) return undefined;
        isArmed = !isArmed;
        isHit = !isArmed && isCommit(seen) && !String(seen.body).includes("assert-create");
        return !isArmed && fault;
      });
      const catalog = await openCatalog(proxy.endpoint);
      const armed = (change) => {
        isArmed = true;
        return change();
      };
      const table = await armed(() => make(name, catalog));
      await armed(() => table.append(withIds([1, 2])));
      await armed(() => table.update({ set: { id: 3 }, where: "id = 2" }));
      expect(await sortedIds(name)).toEqual([1, 3, 9, 9]);
      expect(await collect((await openTable(name, { catalog })).history().rows())).toHaveLength(4);
      await armed(() => catalog.renameTable(name, `${name}2`));
      await armed(() => catalog.dropTable(`${name}2`));
      expect((await namesIn(catalog.tables())).filter((table) => table.startsWith("once."))).toEqual([]);
      expect(proxy.requests.filter((seen) => seen.fault === fault).length).toBeGreaterThanOrEqual(5);
    },
  );

  /** Passes the next commit on by itself, runs `meanwhile`, and then lets `fault` decide on the reply. */
  async function landingFirst(name, meanwhile, fault) {
    let isFirst = true;
    const proxy = await inFrontOf(rest.uri, async (seen) => {
      if (!isFirst || !isCommit(seen)) return undefined;
      isFirst = false;
      const headers = { "content-type": "application/json" };
      expect((await fetch(rest.uri + seen.url, { method: "POST", headers, body: seen.body })).status).toBe(200);
      await meanwhile?.(await openTable(name, { catalog: rest.uri }));
      return fault;
    });
    return proxy.endpoint;
  }

  test("a commit that a proxy repeats, so that it is refused, has landed once", async () => {
    const name = "repeated.t";
    await make(name, await landingFirst(name), { from: withIds([1]) });
    const open = async () => openTable(name, { catalog: await landingFirst(name) });
    expect(await (await open()).append(withIds([2]))).toMatchObject({ committed: true });
    expect(await (await open()).alter({ addColumn: "note string" })).toMatchObject({ committed: true });
    expect(await sortedIds(name)).toEqual([1, 2]);
  });

  test.each([
    ["kept", false],
    ["compacted", true],
  ])("a commit whose reply is lost and whose snapshot expires is not made again: %s", async (label, compacts) => {
    const name = `expired.${label}`;
    await make(name, rest.uri, { from: withIds([1]) });
    const meanwhile = async (other) => {
      for (const id of [3, 4]) await other.append(withIds([id]));
      if (compacts) for (const _ of [1, 2]) await other.compact({ sortBy: "id" });
      await other.expire({ olderThan: new Date(Date.now() + 60_000) });
    };
    const table = await openTable(name, { catalog: await landingFirst(name, meanwhile, "busy") });
    expect(await table.append(withIds([2]))).toMatchObject({ committed: true });
    expect(await sortedIds(name)).toEqual([1, 2, 3, 4]);
  });

  test.each([
    ["staging", () => undefined],
    ["plain", ({ body }) => String(body).includes("stage-create") && json({ error: { message: "no staging" } }, 406)],
  ])("a create whose rows fail leaves no table in a %s catalog", async (label, fault) => {
    const [name, { endpoint }] = [`failing.${label}`, await inFrontOf(rest.uri, fault)];
    const options = { schema: "id int not null, at date", partitionBy: "month(at)", formatVersion: 3 };
    const create = (id) => make(name, endpoint, { ...options, from: [{ id, at: "2024-03-01" }] });
    await expect(create(null)).rejects.toMatchObject({ code: "invalid-input" });
    await expect(openTable(name, { catalog: rest.uri })).rejects.toMatchObject({ code: "not-found" });
    await create(1);
    expect(await sortedIds(name)).toEqual([1]);
    await expect(create(2)).rejects.toMatchObject({ code: "already-exists" });
  });

  test("a branch is made on the newest snapshot, if the one that it started from expires meanwhile", async () => {
    const other = await make("late.branch", rest.uri, { from: withIds([1]) });
    const proxy = await inFrontOf(rest.uri, async (seen) => {
      if (!isCommit(seen) || proxy.requests.filter(isCommit).length > 1) return;
      await other.append([{ id: 2 }]);
      await other.expire({ olderThan: new Date(Date.now() + 60_000) });
    });
    await (await openTable("late.branch", { catalog: proxy.endpoint })).alter({ createBranch: "audit" });
    expect((await idsOf(openTable("late.branch", { catalog: rest.uri, ref: "audit" }))).sort()).toEqual([1, 2]);
  });

  test("of two staged creates of one name, one wins whole", async () => {
    async function* overtaken() {
      await make("staged.t", rest.uri, { from: withIds([1]) });
      yield { id: 2 };
    }
    await expect(make("staged.t", rest.uri, { from: overtaken() })).rejects.toMatchObject({ code: "already-exists" });
    expect(await sortedIds("staged.t")).toEqual([1]);
  });

  test("while the outcome cannot be learned, it is called unknown and no file is deleted", async () => {
    await make("unknown.t");
    let isDown = false;
    const proxy = await inFrontOf(rest.uri, (seen) => {
      if (isDown) return "busy";
      isDown = isCommit(seen);
      return isDown && "drop-reply";
    });
    const table = await openTable("unknown.t", { catalog: { uri: proxy.endpoint, "max-attempts": 2 } });
    await expect(table.append(withIds([1]))).rejects.toMatchObject({ code: "commit-unknown" });
    expect(await sortedIds("unknown.t")).toEqual([1]);
  });
});
