import { join } from "node:path";
import { builtIn } from "./node-built-in.ts";

/** A new folder that holds these files. */
export async function temporaryFolder(prefix: string, files: Readonly<Record<string, string>>): Promise<string> {
  const { mkdtemp, writeFile } = builtIn("fs").promises;
  const folder = await mkdtemp(join(builtIn("os").tmpdir(), prefix));
  for (const [name, text] of Object.entries(files)) await writeFile(join(folder, name), text);
  return folder;
}
