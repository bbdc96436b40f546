import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import asc from "assemblyscript/asc";

const ENTRY = "src/columns/kernels/assembly/index.ts";

function exportedNames(path) {
  const source = readFileSync(path, "utf8");
  const found = source.matchAll(/^export (?:function (\w+)|\{([^}]*)\}|\* from "(.*)")/gm);
  return [...found].flatMap(([, name, list, from]) =>
    from ? exportedNames(join(dirname(path), `${from}.ts`)) : ((name ?? list).match(/\w+(?=\s*(,|$))/g) ?? []),
  );
}

/** Compiles the AssemblyScript kernels into a module that holds them as text, with their signatures as a type. */
export async function buildKernels() {
  // Of two kernels with one name, the compiler would silently export the first.
  const twin = exportedNames(ENTRY).find((name, at, names) => names.indexOf(name) < at);
  if (twin) throw new Error(`two kernels are named ${twin}`);
  const outputs = new Map();
  const flags = ["-O3", "--runtime", "stub", "--enable", "simd", "--noAssert", "--use", "abort=", "--bindings", "raw"];
  // Function names cost little, and make a profile readable.
  const { error, stderr } = await asc.main([ENTRY, ...flags, "--debug", "-o", "kernels.wasm"], {
    writeFile: (name, contents) => void outputs.set(name, contents),
  });
  if (error || stderr.toString()) throw new Error(`the kernels do not compile cleanly:\n${stderr}`);
  const signatures = [...outputs.get("kernels.d.ts").matchAll(/^ {2}export function (.*)$/gm)].map(
    ([, signature]) => `  ${signature}`,
  );
  mkdirSync("src/generated", { recursive: true });
  writeFileSync(
    "src/generated/kernels.ts",
    [
      "// Made by scripts/build-kernels.js. A boolean result is really 0 or 1.",
      "export interface Kernels {",
      "  readonly memory: WebAssembly.Memory;",
      ...signatures,
      "}",
      `export const KERNELS_BASE64: string = "${Buffer.from(outputs.get("kernels.wasm")).toString("base64")}";\n`,
    ].join("\n"),
  );
}
