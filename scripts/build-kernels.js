import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import asc from "assemblyscript/asc";

const FOLDER = "src/columns/kernels/assembly";
const FLAGS = ["-O3", "--runtime", "stub", "--enable", "simd", "--noAssert", "--use", "abort=", "--bindings", "raw"];

function exportedNames(path) {
  const source = readFileSync(path, "utf8");
  const found = source.matchAll(/^export (?:function (\w+)|\{([^}]*)\}|\* from "(.*)")/gm);
  return [...found].flatMap(([, name, list, from]) =>
    from ? exportedNames(join(dirname(path), `${from}.ts`)) : ((name ?? list).match(/\w+(?=\s*(,|$))/g) ?? []),
  );
}

/** Compiles AssemblyScript kernels into a module that holds them as text, with their signatures as a type. */
async function buildModule({ entry, file, type, constant, ownsMemory }) {
  // Of two kernels with one name, the compiler would silently export the first.
  const twin = exportedNames(entry).find((name, at, names) => names.indexOf(name) < at);
  if (twin) throw new Error(`two kernels are named ${twin}`);
  const outputs = new Map();
  const memory = ownsMemory ? [] : ["--importMemory", "--noExportMemory"];
  // Function names cost little, and make a profile readable.
  const { error, stderr } = await asc.main(
    [entry, ...FLAGS, ...memory, "--debug", "-o", "kernels.wasm", "-t", "kernels.wat"],
    {
      writeFile: (name, contents) => void outputs.set(name, contents),
    },
  );
  if (error || stderr.toString()) throw new Error(`the kernels do not compile cleanly:\n${stderr}`);
  if (!ownsMemory && outputs.get("kernels.wat").includes("(data "))
    throw new Error(`${entry} has static data, which would overwrite that of the kernels whose memory it borrows`);
  const signatures = [...outputs.get("kernels.d.ts").matchAll(/^ {2}export function (.*)$/gm)].map(
    ([, signature]) => `  ${signature}`,
  );
  mkdirSync("src/generated", { recursive: true });
  writeFileSync(
    `src/generated/${file}`,
    [
      "// Made by scripts/build-kernels.js. A boolean result is really 0 or 1.",
      `export interface ${type} {`,
      ...(ownsMemory ? ["  readonly memory: WebAssembly.Memory;"] : []),
      ...signatures,
      "}",
      `export const ${constant}: string = "${Buffer.from(outputs.get("kernels.wasm")).toString("base64")}";\n`,
    ].join("\n"),
  );
}

export async function buildKernels() {
  await buildModule({
    entry: `${FOLDER}/index.ts`,
    file: "kernels.ts",
    type: "Kernels",
    constant: "KERNELS_BASE64",
    ownsMemory: true,
  });
  await buildModule({
    entry: `${FOLDER}/query/index.ts`,
    file: "query-kernels.ts",
    type: "QueryKernels",
    constant: "QUERY_KERNELS_BASE64",
  });
}
