// Installing and running the real servers that the tests talk to.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cache, installOnce } from "../../../scripts/toolchain.js";

const START_MS = 90_000;
const STALE_LOCK_MS = 10 * 60_000;

/** Runs `install(folder)` unless this `recipe` is in the cache already, and gives the folder. Test files take turns. */
export async function installed(name, recipe, install) {
  const folder = join(cache, name);
  const lock = `${folder}.lock`;
  mkdirSync(cache, { recursive: true });
  for (let held = false; !held; ) {
    try {
      mkdirSync(lock);
      held = true;
    } catch (error) {
      if (error.code !== "EEXIST") throw error;
      const since = statSync(lock, { throwIfNoEntry: false })?.mtimeMs;
      if (Date.now() - since > STALE_LOCK_MS) rmSync(lock, { recursive: true, force: true });
      await sleep(100);
    }
  }
  try {
    installOnce(folder, recipe, () => install(folder));
  } finally {
    rmSync(lock, { recursive: true });
  }
  return folder;
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** Starts a program, waits until the URL `ready` answers below 500, and gives the function that ends it. */
export async function startServer(command, args, { env = {}, cwd, ready }) {
  const child = spawn(command, args, { cwd, env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  let log = "";
  let running = true;
  const note = (text) => {
    log = (log + text).slice(-4000);
  };
  const kill = () => child.kill("SIGKILL");
  for (const stream of [child.stdout, child.stderr]) stream.on("data", note);
  process.once("exit", kill);
  const ended = new Promise((resolve) => child.on("error", note).on("close", resolve)).then(() => {
    running = false;
    process.off("exit", kill);
  });
  const stop = () => {
    kill();
    return ended;
  };
  for (const deadline = Date.now() + START_MS; running && Date.now() < deadline; await sleep(50)) {
    const reply = await fetch(ready).catch(() => undefined);
    await reply?.arrayBuffer();
    if (reply?.status < 500) return stop;
  }
  await stop();
  throw new Error(`${command} did not start:\n${log}`);
}
