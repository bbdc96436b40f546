import { vi } from "vitest";
import { platform } from "../../src/base/platform/node.ts";

/** How many temporary files were made, how many are open, and the most bytes that they held at once. */
export function watchScratch() {
  const seen = { made: 0, open: 0, bytes: 0, mostBytes: 0 };
  const { openScratch } = platform;
  vi.spyOn(platform, "openScratch").mockImplementation(() => {
    const file = openScratch();
    let size = 0;
    seen.made++;
    seen.open++;
    return {
      readAt: file.readAt,
      write(bytes) {
        file.write(bytes);
        size += bytes.length;
        seen.bytes += bytes.length;
        seen.mostBytes = Math.max(seen.mostBytes, seen.bytes);
      },
      close() {
        file.close();
        seen.open--;
        seen.bytes -= size;
      },
    };
  });
  return seen;
}
