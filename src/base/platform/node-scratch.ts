import { join } from "node:path";
import { builtIn } from "./node-built-in.ts";
import type { ScratchFile } from "./platform.ts";

export function openScratch(): ScratchFile {
  const { close, openSync, readSync, unlinkSync, writeFileSync } = builtIn("fs");
  const path = join(builtIn("os").tmpdir(), `lakekit-${crypto.randomUUID()}.tmp`);
  const descriptor = openSync(path, "wx+", 0o600);
  // With no name, it goes with the process, however that ends.
  unlinkSync(path);
  return {
    write: (bytes) => writeFileSync(descriptor, bytes),
    readAt(position, length) {
      const bytes = new Uint8Array(length);
      if (readSync(descriptor, bytes, 0, length, position) < length) throw new Error("it has been cut short");
      return bytes.buffer;
    },
    // Freeing a large file's blocks takes a while, and nothing depends on it.
    close: () => close(descriptor, () => {}),
  };
}
