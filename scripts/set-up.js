// Installs and builds whatever is missing or out of date, so that every npm script works straight after a clone.
import { execFileSync, execSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";

const modifiedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
// Standard output belongs to the command that follows.
const stdio = ["ignore", 2, 2];

if (modifiedAt("node_modules/.package-lock.json") < modifiedAt("package-lock.json")) {
  // This also runs inside `npm pack --dry-run`, whose settings it would inherit.
  execSync("npm ci --include=dev --ignore-scripts --dry-run=false", { stdio });
}

const sources = ["src", "scripts"].flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`),
);
const builtAt = modifiedAt("dist/THIRD-PARTY-NOTICES.md");
if (!modifiedAt("src/generated") || [...sources, "package-lock.json"].some((path) => modifiedAt(path) > builtAt)) {
  execFileSync(process.execPath, ["scripts/build.js"], { stdio });
}
