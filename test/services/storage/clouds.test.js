// What is particular to Azure and Google Cloud: their credentials, and their pages.
import { createHmac } from "node:crypto";
import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { text } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { openTable } from "../../../src/api/index.ts";
import { bySharedKey } from "../../../src/storage/azure/azure-credentials.ts";
import { CheckedStorage } from "../../../src/storage/checked-storage.ts";
import { openStorage } from "../../../src/storage/open-storage.ts";
import { idsOf, toFolder } from "../../support/stores.js";
import { startAzurite } from "../support/azurite.js";
import { hasFakeGcs, startFakeGcs } from "../support/fake-gcs.js";
import { upload } from "../support/files.js";
import { serve, startProxy } from "../support/proxy.js";
import { deltaWithVectors, SURVIVORS } from "./tables.js";

afterEach(() => vi.unstubAllEnvs());

describe("Azure", () => {
  let azurite;
  let table;
  let endpoint;

  function accountSas() {
    const [sp, ss, srt, se, sv] = ["rl", "b", "sco", "2099-01-01T00:00:00Z", "2019-12-12"];
    const signed = [azurite.account, sp, ss, srt, "", se, "", "", sv, ""].join("\n");
    const sig = createHmac("sha256", Buffer.from(azurite.key, "base64")).update(signed).digest("base64");
    return String(new URLSearchParams({ sp, ss, srt, se, sv, sig }));
  }

  /** Passes a request on with the account's key, and with listings cut into pages of two. */
  async function withKey({ method, url, headers: { range, "x-ms-version": version } }) {
    const target = new URL(azurite.endpoint + url + (url.includes("comp=list") ? "&maxresults=2" : ""));
    const headers = { "x-ms-version": version, ...(range && { range }) };
    const { request } = await bySharedKey(azurite.account, azurite.key)({ method, url: target, headers });
    const reply = await fetch(target, request);
    const kept = [...reply.headers].filter(([name]) => name !== "transfer-encoding");
    return { status: reply.status, headers: Object.fromEntries(kept), body: Buffer.from(await reply.arrayBuffer()) };
  }

  beforeAll(async () => {
    azurite = await startAzurite();
    table = `${azurite.root}/delta`;
    endpoint = azurite.properties["adls.endpoint"];
    await upload(openStorage(table, azurite), table, deltaWithVectors().files);
  });
  afterAll(() => azurite?.stop());

  test("a connection string in the environment is enough", async () => {
    const { account, key } = azurite;
    vi.stubEnv("AZURE_STORAGE_CONNECTION_STRING", `AccountName=${account};AccountKey=${key};BlobEndpoint=${endpoint};`);
    expect(await idsOf(openTable(table))).toEqual(SURVIVORS);
  });

  test("a shared access signature reads, and stays out of errors", async () => {
    const sas = accountSas();
    const properties = {
      "adls.endpoint": endpoint,
      [`adls.sas-token.${azurite.account}.dfs.core.windows.net`]: `?${sas}`,
    };
    expect(await idsOf(openTable(table, { storageOptions: properties }))).toEqual(SURVIVORS);
    const error = await new CheckedStorage(openStorage(table, { properties }))
      .delete(`${table}/x`)
      .catch((thrown) => thrown);
    expect(error.code).toBe("unauthorized");
    expect(error.stack).not.toContain(sas.slice(-20));
  });

  test("another account is not sent this one's key", async () => {
    const store = new CheckedStorage(openStorage(table, azurite));
    await expect(store.find("abfss://lake@other.blob.localhost/x")).rejects.toMatchObject({ code: "unsupported" });
  });

  test("a token comes from Azure's own chain, and listings are paged", async () => {
    const reply = JSON.stringify({ accessToken: "from-the-cli", expires_on: 4_000_000_000 });
    const folder = toFolder([["az", `#!/bin/sh\necho '${reply}'\n`]]);
    chmodSync(join(folder, "az"), 0o755);
    vi.stubEnv("PATH", folder + delimiter + process.env.PATH);
    vi.stubEnv("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential");
    const fault = (seen) => (seen.headers.authorization === "Bearer from-the-cli" ? withKey(seen) : { status: 401 });
    const proxy = await startProxy(azurite.endpoint, { fault });
    onTestFinished(proxy.stop);
    const storageOptions = { "adls.endpoint": `${proxy.endpoint}/${azurite.account}` };
    expect(await idsOf(openTable(table, { storageOptions }))).toEqual(SURVIVORS);
    expect(proxy.requests.some(({ url }) => url.includes("marker="))).toBe(true);
  });
});

describe.skipIf(!hasFakeGcs)("Google Cloud", () => {
  const TABLE = "gs://lake/delta";
  let gcs;
  beforeAll(async () => {
    gcs = await startFakeGcs();
    await upload(openStorage(TABLE, gcs), TABLE, deltaWithVectors().files);
  });
  afterAll(() => gcs?.stop());

  test("STORAGE_EMULATOR_HOST is enough", async () => {
    vi.stubEnv("STORAGE_EMULATOR_HOST", gcs.endpoint.replace("http://", ""));
    expect(await idsOf(openTable(TABLE))).toEqual(SURVIVORS);
  });

  test("a token comes from Google's own chain, and again once it is turned down; listings are paged", async () => {
    let issued = 0;
    let revoked = 0;
    const tokens = await serve(async (request, response) => {
      const isKnown = new URLSearchParams(await text(request)).get("subject_token") === "workload";
      response.writeHead(isKnown ? 200 : 400, { "content-type": "application/json" });
      response.end(JSON.stringify({ access_token: `token-${++issued}`, token_type: "Bearer", expires_in: 3600 }));
    });
    const proxy = await startProxy(gcs.endpoint, {
      async fault({ url, headers }) {
        if (!(Number(headers.authorization?.slice("Bearer token-".length)) > revoked)) return { status: 401 };
        if (url.includes("delimiter"))
          return { status: 200, body: await (await fetch(`${gcs.endpoint}${url}&maxResults=2`)).text() };
      },
    });
    onTestFinished(() => Promise.all([tokens.stop(), proxy.stop()]));
    const account = {
      type: "external_account",
      audience: "lakekit",
      subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
      token_url: `${tokens.endpoint}/token`,
      credential_source: { file: join(toFolder([["subject", "workload"]]), "subject") },
    };
    vi.stubEnv("GOOGLE_APPLICATION_CREDENTIALS", join(toFolder([["key.json", JSON.stringify(account)]]), "key.json"));
    const table = await openTable(TABLE, { storageOptions: { "gcs.service.host": proxy.endpoint } });
    revoked = issued;
    expect(await idsOf(table)).toEqual(SURVIVORS);
    expect(issued).toBe(2);
    expect(proxy.requests.some(({ url }) => url.includes("pageToken="))).toBe(true);
  });
});
