import { encodeUtf8, hasMagic } from "../base/bytes.ts";
import { unsupported } from "../base/lake-error.ts";
import { toBase64 } from "./http/digest.ts";
import { httpError } from "./http/http-error.ts";
import { type HttpResponse, isOk } from "./http/message.ts";
import { type SendOptions, send } from "./http/send.ts";
import { decodePercent, joinPath, webPath, withoutTrailingSlash } from "./location.ts";
import { encodeKey, lastBytes, partOf, readThrough, sizeOf, statusFromHeaders } from "./remote-file.ts";
import { Settings } from "./settings.ts";
import type { FilePart, FileRange, FileStatus, Storage, StorageOptions } from "./storage.ts";
import type { StorageProperties } from "./storage-config.ts";

const HEADER_PROPERTY = "http.header.";

function headersFor({ username, password }: URL, properties: StorageProperties): Record<string, string> {
  const headers: Record<string, string> = {};
  if (username || password)
    headers.authorization = `Basic ${toBase64(encodeUtf8(decodePercent(`${username}:${password}`)))}`;
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith(HEADER_PROPERTY) && value !== undefined)
      headers[name.slice(HEADER_PROPERTY.length).toLowerCase()] = String(value);
  }
  return headers;
}

/** Servers answer with a page for a folder, and some for any name that they do not have. */
function isAbsent({ status, headers, body }: HttpResponse, range: FileRange): boolean {
  const isPage = headers["content-type"]?.startsWith("text/html") && "offset" in range && range.offset === 0;
  return status === 404 || status === 410 || Boolean(isOk({ status }) && isPage && hasMagic(body, 0, "<"));
}

/** The files of one web server, which get the password and the query of `address`. It cannot list or write. */
export function webStorage(address: string, properties: StorageProperties): Storage {
  const home = new URL(address);
  const root = webPath(home);
  const headers = headersFor(home, properties);
  const { patience } = new Settings(properties);

  const urlOf = (location: string): URL => {
    if (!joinPath(location, "").startsWith(`${home.origin}/`))
      throw unsupported(`a table on ${home.host} cannot have files anywhere else`, location);
    // A signed URL must be sent as it was spelled.
    const [spelled, rest] = joinPath(location, "").startsWith(`${root}/`)
      ? [withoutTrailingSlash(home.origin + home.pathname), location.slice(root.length)]
      : [home.origin, location.slice(home.origin.length)];
    return new URL(spelled + encodeKey(rest) + home.search);
  };

  const request = async (method: string, location: string, options: SendOptions): Promise<HttpResponse> =>
    send({ method, url: urlOf(location), headers }, { ...patience, ...options });

  const readPart = async (
    location: string,
    range: FileRange,
    { signal }: StorageOptions,
  ): Promise<FilePart | undefined> => {
    // A browser must ask leave for a range that counts from the end, and many servers have none.
    if ("last" in range) {
      const status = await stat(location, { signal });
      return status && readPart(location, lastBytes(range.last, status.size), { signal });
    }
    const response = await request("GET", location, { signal, range });
    if (isAbsent(response, range)) return undefined;
    if (!isOk(response) && response.status !== 416) throw httpError(response, {});
    return partOf(response, statusFromHeaders, async () => {
      if (response.status === 416 && range.offset === 0) return { size: 0 };
      const head = await request("HEAD", location, { signal });
      if (!isOk(head)) throw httpError(head, {});
      return statusFromHeaders(head, sizeOf(head.size));
    });
  };

  // A URL that is signed for GET does not take a HEAD.
  const stat = async (location: string, options: StorageOptions): Promise<FileStatus | undefined> =>
    (await readPart(location, { offset: 0, length: 1 }, options))?.status;

  return { identity: home.origin, stat, readPart, read: readThrough(readPart) };
}
