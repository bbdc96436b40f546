// Google Cloud Storage through its JSON API.
import { platform } from "#platform";
import { decodeUtf8 } from "../../base/bytes.ts";
import { LakeError } from "../../base/lake-error.ts";
import { asArray, asObjects, asString, isObject, optional, own, type Properties } from "../../base/shape.ts";
import { md5Of, toBase64 } from "../http/digest.ts";
import type { Expiring } from "../http/expiring.ts";
import { httpError } from "../http/http-error.ts";
import { formatQuery, type HttpResponse, isOk, withHeaders } from "../http/message.ts";
import type { Bucket, Call, ListPage, Upload } from "../object-service.ts";
import { encodeKey, sizeOf, statusFromHeaders, timeOf } from "../remote-file.ts";
import type { FileRange, FileStatus } from "../storage.ts";

const BINARY = { "content-type": "application/octet-stream" };
const RESUME_INCOMPLETE = 308;
const LISTED_FIELDS = "items(name,size,updated),prefixes,nextPageToken";

interface GcsAccess {
  readonly endpoint: string;
  readonly isGoogle: boolean;
  readonly name: string;
  readonly token: string | Expiring<string> | undefined;
  /** The project that pays for requests to a bucket whose owner does not. */
  readonly payer: string | undefined;
  /** The headers that give the user's own encryption keys, if any. */
  readonly writingKey: Readonly<Record<string, string>>;
  readonly readingKey: Readonly<Record<string, string>>;
}

/** The service makes no object whose bytes have another digest. */
function hashHeader(md5: string | undefined): Record<string, string> {
  return md5 ? { "x-goog-hash": `md5=${md5}` } : {};
}

function jsonOf({ body }: HttpResponse): unknown {
  try {
    return JSON.parse(decodeUtf8(body));
  } catch {
    return undefined;
  }
}

function factsOf(object: Properties): { size: number; modified: number | undefined } {
  return { size: sizeOf(object.size ?? 0), modified: timeOf(String(object.updated)) };
}

export class GcsBucket implements Bucket {
  readonly isGenuine: boolean;
  readonly readsFromEnd = true;
  readonly #access: GcsAccess;

  constructor(access: GcsAccess) {
    this.#access = access;
    this.isGenuine = access.isGoogle;
  }

  async authorize(request: HttpResponse["request"]): ReturnType<Bucket["authorize"]> {
    const { token: source } = this.#access;
    if (source === undefined) return { request };
    const token = typeof source === "string" ? source : await source.get();
    return {
      request: withHeaders(request, { authorization: `Bearer ${token}` }),
      renew: typeof source === "string" ? undefined : () => source.reject(token),
    };
  }

  isDenial({ status }: HttpResponse): boolean {
    return status === 401;
  }

  errorOf(response: HttpResponse): LakeError {
    const message = own(own(jsonOf(response), "error"), "message");
    const remedy = this.#access.token ? "check the credentials" : "the request was not signed";
    return httpError(response, { detail: typeof message === "string" ? message : undefined, remedy });
  }

  /** The generation stands for the etag, which is spelled differently for an object's data and its description. */
  statusOf(response: HttpResponse, size: number): FileStatus {
    return { ...statusFromHeaders(response, size), etag: response.headers["x-goog-generation"] };
  }

  async stat(call: Call, key: string): Promise<FileStatus | undefined> {
    const response = await call({ method: "GET", url: this.#url("", key) });
    if (response.status === 404) return undefined;
    const object = this.#document(response);
    return { ...factsOf(object), etag: optional(asString, object.generation, "an object's generation") };
  }

  get(call: Call, key: string, range: FileRange): Promise<HttpResponse> {
    return call(
      { method: "GET", url: this.#url("/download", key, { alt: "media" }), headers: this.#access.readingKey },
      { range },
    );
  }

  async list(
    call: Call,
    prefix: string,
    startOffset: string | undefined,
    pageToken: string | undefined,
  ): Promise<ListPage> {
    const url = this.#url("", undefined, { prefix, delimiter: "/", startOffset, pageToken, fields: LISTED_FIELDS });
    const { items, prefixes, nextPageToken } = this.#document(await call({ method: "GET", url }));
    const files = asObjects(items ?? [], "a listing").map((object) => ({
      name: asString(object.name, "an object's name"),
      folder: false,
      ...factsOf(object),
    }));
    const folders = asArray(prefixes ?? [], "a listing").map((name) => ({
      name: asString(name, "a prefix"),
      folder: true,
    }));
    return { entries: [...files, ...folders], next: optional(asString, nextPageToken, "a page token") };
  }

  async put(call: Call, name: string, body: Uint8Array, ifAbsent: boolean): Promise<boolean> {
    const url = this.#uploadUrl(name, { uploadType: "media", ifGenerationMatch: ifAbsent ? 0 : undefined });
    const headers = { ...BINARY, ...this.#access.writingKey, ...hashHeader(md5Of(body)) };
    const response = await call({ method: "POST", url, headers, body });
    if (!isOk(response) && !(ifAbsent && response.status === 412)) throw this.errorOf(response);
    return isOk(response);
  }

  async delete(call: Call, key: string): Promise<void> {
    const response = await call({ method: "DELETE", url: this.#url("", key) });
    if (!isOk(response) && response.status !== 404) throw this.errorOf(response);
  }

  /** A resumable upload, whose parts go one after another. */
  async startUpload(call: Call, name: string): Promise<Upload> {
    const start = this.#uploadUrl(name, { uploadType: "resumable" });
    const { writingKey } = this.#access;
    const hasher = platform.startMd5();
    const started = await call({ method: "POST", url: start, headers: writingKey, body: new Uint8Array() });
    if (!isOk(started) || !started.headers.location) throw this.errorOf(started);
    // The session stays on the endpoint that the credentials are for, whatever host the reply names.
    const { pathname, search } = new URL(started.headers.location, start);
    const url = new URL(start.origin + pathname + search);
    return {
      concurrency: 1,
      part: async (_index, offset, bytes, isLast) => {
        const end = offset + bytes.length;
        hasher?.update(bytes);
        const shared = { ...BINARY, ...writingKey, ...(isLast && hashHeader(hasher && toBase64(hasher.digest()))) };
        // The service may keep only the start of what it was sent.
        for (let kept = offset; kept < end; ) {
          const headers = { ...shared, "content-range": `bytes ${kept}-${end - 1}/${isLast ? end : "*"}` };
          const response = await call({ method: "PUT", url, headers, body: bytes.subarray(kept - offset) });
          if (isLast && isOk(response) && factsOf(this.#document(response)).size === end) return;
          if (!isOk(response) && response.status !== RESUME_INCOMPLETE) throw this.errorOf(response);
          const held = Number(/^bytes=0-(\d+)$/.exec(response.headers.range ?? "")?.[1]) + 1;
          if (!(held > kept && held <= end - Number(isLast)))
            throw new LakeError("io", "the store does not hold what was sent to it", { retryable: true });
          kept = held;
        }
      },
      complete: async () => {},
      abort: async (cleanUp) => void (await cleanUp({ method: "DELETE", url, body: new Uint8Array() })),
    };
  }

  #url(api: string, key: string | undefined, query = {}): URL {
    const { endpoint, name, payer } = this.#access;
    const object = key === undefined ? "" : `/${encodeKey(key).replaceAll("/", "%2F")}`;
    return new URL(`${endpoint}${api}/storage/v1/b/${name}/o${object}${formatQuery({ ...query, userProject: payer })}`);
  }

  #uploadUrl(name: string, query: object): URL {
    return this.#url("/upload", undefined, { ...query, name });
  }

  #document(response: HttpResponse): Properties {
    if (!isOk(response)) throw this.errorOf(response);
    const document = jsonOf(response);
    if (isObject(document)) return document;
    throw new LakeError("io", "the endpoint did not answer as Google Cloud Storage does");
  }
}
