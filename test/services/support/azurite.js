import { join } from "node:path";
import { runStep } from "../../../scripts/toolchain.js";
import { bySharedKey } from "../../../src/storage/azure/azure-credentials.ts";
import { freePort, installed, startServer } from "./server.js";

const PACKAGE = "azurite@3.35.0";
const [account, key] = ["lakekit", btoa("lakekit-secret")];

/** Starts Azure's Blob emulator on loopback, with an empty container at `root`. */
export async function startAzurite() {
  const folder = await installed("azurite", PACKAGE, (target) =>
    runStep("npm", ["install", "--silent", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix", target, PACKAGE]),
  );
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const flags = `--blobHost 127.0.0.1 --blobPort ${port} --inMemoryPersistence --disableTelemetry --silent`;
  const stop = await startServer(
    process.execPath,
    [join(folder, "node_modules/.bin/azurite-blob"), ...flags.split(" ")],
    { env: { AZURITE_ACCOUNTS: `${account}:${key}` }, cwd: folder, ready: origin },
  );
  const url = new URL(`${origin}/${account}/lake?restype=container`);
  const { request } = await bySharedKey(
    account,
    key,
  )({ method: "PUT", url, headers: { "x-ms-version": "2021-12-02" } });
  const made = await fetch(url, request);
  if (!made.ok) throw new Error(`Azurite made no container: ${await made.text()}`);
  return {
    endpoint: origin,
    account,
    key,
    root: `abfss://lake@${account}.dfs.core.windows.net`,
    properties: { "adls.endpoint": `${origin}/${account}`, "adls.account-key": key },
    stop,
  };
}
