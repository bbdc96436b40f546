import { join } from "node:path";

/** A new folder that holds these files. */
export async function temporaryFolder(prefix: string, files: Readonly<Record<string, string>>): Promise<string> {
  // Few commands need these, and they would slow the start of all.
  const [{ mkdtemp, writeFile }, { tmpdir }] = await Promise.all([import("node:fs/promises"), import("node:os")]);
  const folder = await mkdtemp(join(tmpdir(), prefix));
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
  return folder;
}
