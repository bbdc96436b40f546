import { mkdirSync, writeFileSync } from "node:fs";
import asc from "assemblyscript/asc";

/** Compiles the AssemblyScript kernels into a module that holds them as text, with their signatures as a type. */
export async function buildKernels() {
  const outputs = new Map();
  const flags = ["-O3", "--runtime", "stub", "--enable", "simd", "--noAssert", "--use", "abort=", "--bindings", "raw"];
  // Function names cost little, and make a profile readable.
  const { error, stderr } = await asc.main(
    ["src/kernels/assembly/index.ts", ...flags, "--debug", "-o", "kernels.wasm"],
    {
      writeFile: (name, contents) => void outputs.set(name, contents),
    },
  );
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
