import { join } from "node:path";
import { builtIn } from "./node-built-in.ts";
import type { ScratchFile } from "./platform.ts";

/** A new folder that holds these files. */
export async function temporaryFolder(prefix: string, files: Readonly<Record<string, string>>): Promise<string> {
  const { mkdtemp, writeFile } = builtIn("fs").promises;
  const folder = await mkdtemp(join(builtIn("os").tmpdir(), prefix));
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
  return folder;
}

export function openScratch(): ScratchFile {
  const { closeSync, openSync, readSync, unlinkSync, writeFileSync } = builtIn("fs");
  const path = join(builtIn("os").tmpdir(), `lakekit-${crypto.randomUUID()}.tmp`);
  const descriptor = openSync(path, "wx+", 0o600);
  // With no name, it goes with the process, however that ends.
  unlinkSync(path);
  let position = 0;
  return {
    write: (bytes) => writeFileSync(descriptor, bytes),
    read(length) {
      const bytes = new Uint8Array(length);
      if (readSync(descriptor, bytes, 0, length, position) < length) throw new Error("it has been cut short");
      position += length;
      return bytes.buffer;
    },
    close: () => closeSync(descriptor),
  };
}
