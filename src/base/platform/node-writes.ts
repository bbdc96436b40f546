// A file is written under a hidden name, synced, and only then given its own, so that a crash leaves all of it or none.
import { randomUUID } from "node:crypto";
import { type FileHandle, link, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { FileSystem } from "./platform.ts";

/** A new name survives a power cut only once its folder is synced. Windows and some mounts cannot do that. */
async function syncFolder(folder: string): Promise<void> {
  let handle: FileHandle | undefined;
  try {
    handle = await open(folder, "r");
    await handle.sync();
  } catch (error) {
    if (!["EPERM", "EISDIR", "EINVAL", "ENOTSUP"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  } finally {
    await handle?.close();
  }
}

async function makeFolder(folder: string): Promise<void> {
  const first = await mkdir(folder, { recursive: true });
  for (let made = folder; first !== undefined && made.length >= first.length; made = dirname(made))
    await syncFolder(dirname(made));
}

async function startFile(
  path: string,
  publish: (temporary: string, path: string) => Promise<void>,
): ReturnType<FileSystem["create"]> {
  const folder = dirname(path);
  await makeFolder(folder);
  const temporary = join(folder, `.${randomUUID()}.tmp`);
  const handle = await open(temporary, "wx");
  return {
    write: (chunk) => handle.writeFile(chunk),
    async close() {
      await handle.sync();
      await handle.close();
      await publish(temporary, path);
      await syncFolder(folder);
    },
    async abort() {
      await handle.close();
      await deleteFile(temporary);
    },
  };
}

export function createFile(path: string): ReturnType<FileSystem["create"]> {
  return startFile(path, rename);
}

/** Unlike a rename, a link fails if its name is taken. */
export async function putIfAbsent(path: string, bytes: Uint8Array): Promise<boolean> {
  const file = await startFile(path, link);
  try {
    await file.write(bytes);
    await file.close();
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  } finally {
    await file.abort().catch(() => {});
  }
}

export function deleteFile(path: string): Promise<void> {
  return rm(path, { force: true });
}
