// What every store that speaks HTTP does alike.
import { LakeError } from "../base/lake-error.ts";
import { missing } from "./checked-storage.ts";
import { encodeComponent, type HttpResponse } from "./http/message.ts";
import type { FilePart, FileRange, FileStatus, Storage } from "./storage.ts";

/** A key as a URL's path. Clients and servers resolve `.` and `..`, which would name another file or bucket. */
export function encodeKey(key: string): string {
  const segments = key.split("/");
  if (segments.some((segment) => segment === "." || segment === "..") || /\p{Cs}/u.test(key))
    throw new LakeError("unsupported", 'a remote path cannot have "." or ".." as a part, or half a character');
  return segments.map(encodeComponent).join("/");
}

export function timeOf(text: string | undefined): number | undefined {
  return Date.parse(text ?? "") || undefined;
}

export function sizeOf(text: unknown): number {
  if (/^\d{1,15}$/.test(String(text))) return Number(text);
  throw new LakeError("io", "the store did not tell a file's size");
}

export function statusFromHeaders({ headers }: HttpResponse, size: number): FileStatus {
  return { size, etag: headers.etag, modified: timeOf(headers["last-modified"]) };
}

/** The part in a reply to a request for a range. `stat` is needed only if the reply does not tell the file's size. */
export async function partOf(
  response: HttpResponse,
  statusOf: (response: HttpResponse, size: number) => FileStatus,
  stat: () => Promise<FileStatus | undefined>,
): Promise<FilePart | undefined> {
  const isBeyondEnd = response.status === 416;
  const status = isBeyondEnd || response.size === undefined ? await stat() : statusOf(response, response.size);
  return status && { status, bytes: isBeyondEnd ? new Uint8Array() : response.body };
}

export function lastBytes(last: number, size: number): FileRange {
  return { offset: Math.max(0, size - last), length: last };
}

/** `read`, for a store that has `readPart`. */
export function readThrough(readPart: NonNullable<Storage["readPart"]>): Storage["read"] {
  return async (location, offset, length, options) => {
    if (length === 0) return new Uint8Array();
    const part = await readPart(location, { offset, length }, options);
    if (!part) throw missing(location);
    return part.bytes;
  };
}
