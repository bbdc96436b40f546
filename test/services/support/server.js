// Installing and running the real servers that the tests talk to.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, statSync } from "node:fs";
import { connect, createServer } from "node:net";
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

async function isReady(ready) {
  if (typeof ready === "function") return ready();
  if (typeof ready === "number") {
    const socket = connect(ready, "127.0.0.1");
    return once(socket, "connect").finally(() => socket.destroy());
  }
  const reply = await fetch(ready);
  await reply.arrayBuffer();
  return reply.status < 500;
}

/** Starts a program, waits until `ready`, which is a URL that must answer below 500, a port or a function, and gives the function that ends it. */
export async function startServer(command, args, { env = {}, ready, ...options }) {
  const child = spawn(command, args, {
    ...options,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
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
  const stop = (signal) => {
    child.kill(typeof signal === "string" ? signal : "SIGKILL");
    return ended;
  };
  for (const deadline = Date.now() + START_MS; running && Date.now() < deadline; await sleep(50)) {
    if (await isReady(ready).catch(() => false)) return stop;
  }
  await stop();
  throw new Error(`${command} did not start:\n${log}`);
}
