import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export const QUICK_JVM = [
  "-XX:TieredStopAtLevel=1",
  "-XX:+UseSerialGC",
  "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
];

function isListening(port) {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1", () => resolve(socket.destroy()));
    socket.on("error", () => resolve(false));
  });
}

/** Starts a JVM that speaks no HTTP, waits until it listens on `port`, and gives the function that ends it with a signal. */
export async function startJava(args, cwd, port) {
  const child = spawn("java", args, { cwd, stdio: ["ignore", "ignore", "pipe"] });
  const kill = () => child.kill("SIGKILL");
  const exit = once(child, "exit").then(() => process.off("exit", kill));
  let log = "";
  child.stderr.on("data", (text) => {
    log = (log + text).slice(-4000);
  });
  process.once("exit", kill);
  while (!(await isListening(port))) {
    if (child.exitCode !== null) throw new Error(`${args.at(-2)} did not start:\n${log}`);
    await sleep(100);
  }
  return (signal = "SIGKILL") => {
    child.kill(signal);
    return exit;
  };
}
