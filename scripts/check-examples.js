// Type-checks the `ts` examples of the manual against the built package. test/services/manual/ runs them.
import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { blocksOf, PAGES } from "./manual-pages.js";

// Inside the package, where "lakekit" resolves to it.
const FOLDER = ".cache/examples";
const exported = Object.keys(await import("../dist/index.js"));
/** The names that examples use without saying where they come from. */
const GIVEN = `${exported.map((name) => `declare const ${name}: typeof import("lakekit").${name};`).join("\n")}
declare const table: import("lakekit").Table;
declare const countries: string[], days: number, signal: AbortSignal, request: Uint8Array;`;

rmSync(FOLDER, { recursive: true, force: true });
mkdirSync(FOLDER, { recursive: true });
writeFileSync(`${FOLDER}/given.d.ts`, GIVEN);
const examples = PAGES.flatMap((page) =>
  blocksOf(page)
    .filter(({ language }) => language === "ts")
    .map(({ text, line }) => {
      const file = `${FOLDER}/${page.replaceAll("/", "-")}-line-${line}.ts`;
      writeFileSync(file, `${text}export {};\n`);
      return file;
    }),
);
const flags = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2022 --types node";
const tsc = ["node_modules/typescript/bin/tsc", ...flags.split(" "), `${FOLDER}/given.d.ts`, ...examples];
process.exitCode = spawnSync(process.execPath, tsc, { stdio: "inherit" }).status ?? 1;
if (!process.exitCode) console.log(`${examples.length} examples in the manual have the right types`);
