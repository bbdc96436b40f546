import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { join } from "node:path";
import { requireProgram, runStep } from "../../../scripts/toolchain.js";
import { installed } from "./server.js";

const PLAYWRIGHT = "playwright-core@1.66.1";
const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
const LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";

export function npmInstall(name, spec, ...flags) {
  return installed(name, spec, (target) =>
    runStep("npm", ["install", "--silent", "--no-audit", "--no-fund", ...flags, "--prefix", target, spec]),
  );
}

/** The `chromium` on PATH, driven by Playwright. It reaches nothing but loopback. */
export async function launchChromium() {
  requireProgram("chromium", "Chromium");
  const { chromium } = createRequire(
    join(await npmInstall("playwright", PLAYWRIGHT, "--ignore-scripts"), "package.json"),
  )("playwright-core");
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return chromium.launch({ executablePath, args: [...QUIET, LOOPBACK_ONLY], ignoreDefaultArgs: ["--hide-scrollbars"] });
}
