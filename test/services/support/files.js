import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";

const UPLOADS_AT_ONCE = 16;

/** Pairs of a path under `folder` and the file's bytes. */
export function* filesIn(folder) {
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (!entry.isDirectory()) yield [relative(folder, path), readFileSync(path)];
  }
}

/** Writes pairs of a path and bytes or text under `root`. */
export async function upload(storage, root, files) {
  const queue = files[Symbol.iterator]();
  const work = async () => {
    for (const [name, content] of queue) {
      const writer = await storage.create(`${root}/${name}`, {});
      await writer.write(typeof content === "string" ? Buffer.from(content) : content);
      await writer.close();
    }
  };
  await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, work));
}
