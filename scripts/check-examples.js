// Type-checks the `ts` examples of the manual against the built package. test/services/manual.test.js runs them.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

// Inside the package, where "lakekit" resolves to it.
const FOLDER = ".cache/examples";
const PAGES = ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)].filter((page) =>
  page.endsWith(".md"),
);
const exported = Object.keys(await import("../dist/index.js"));
/** The names that examples use without saying where they come from. */
const GIVEN = `${exported.map((name) => `declare const ${name}: typeof import("lakekit").${name};`).join("\n")}
declare const table: import("lakekit").Table;
declare const countries: string[], days: number, signal: AbortSignal, request: Uint8Array;`;

rmSync(FOLDER, { recursive: true, force: true });
mkdirSync(FOLDER, { recursive: true });
writeFileSync(`${FOLDER}/given.d.ts`, GIVEN);
const examples = PAGES.flatMap((page) => {
  const text = readFileSync(page, "utf8");
  return Array.from(text.matchAll(/^```ts\n(.*?)^```/gms), ({ 1: code, index }) => {
    const file = `${FOLDER}/${page.replace("/", "-")}-line-${text.slice(0, index).split("\n").length}.ts`;
    writeFileSync(file, `${code}export {};\n`);
    return file;
  });
});
const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2022 --types node";
const tsc = ["node_modules/typescript/bin/tsc", ...flags.split(" "), `${FOLDER}/given.d.ts`, ...examples];
process.exitCode = spawnSync(process.execPath, tsc, { stdio: "inherit" }).status ?? 1;
if (!process.exitCode) console.log(`${examples.length} examples in the manual have the right types`);
