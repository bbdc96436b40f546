// Azure through its Blob API, which also serves accounts with a hierarchical namespace.

import { decodeUtf8, encodeUtf8 } from "../../base/bytes.ts";
import { LakeError } from "../../base/lake-error.ts";
import { md5Of } from "../http/digest.ts";
import { httpError } from "../http/http-error.ts";
import { formatQuery, type HttpRequest, type HttpResponse, isOk } from "../http/message.ts";
import { decodePercent } from "../location.ts";
import type { Bucket, Call, ListPage, Upload } from "../object-service.ts";
import { encodeKey, sizeOf, statusFromHeaders, timeOf } from "../remote-file.ts";
import type { FileRange, FileStatus, FolderEntry } from "../storage.ts";
import { describeXmlError, elementsOf, parseXml, textOf, type Xml } from "../xml.ts";
import type { Authorize } from "./azure-credentials.ts";

const API_VERSION = "2021-12-02";
const BLOCKS_AT_ONCE = 4;

/** A name with a character that XML cannot hold is escaped. */
function nameOf(item: Xml): string {
  const name = textOf(item, "Name") ?? "";
  return elementsOf(item, "Name", 1)[0]?.attributes.Encoded === "true" ? decodePercent(name) : name;
}

/** Hadoop, and a hierarchical namespace, keep a folder as an empty blob with a mark. */
function entryOf(blob: Xml): FolderEntry {
  if (textOf(blob, "hdi_isfolder") === "true") return { name: `${nameOf(blob)}/`, folder: true };
  const [size, modified] = [sizeOf(textOf(blob, "Content-Length")), timeOf(textOf(blob, "Last-Modified"))];
  return { name: nameOf(blob), folder: false, size, modified };
}

export class AzureContainer implements Bucket {
  readonly isGenuine: boolean;
  readonly readsFromEnd = false;
  readonly statusOf = statusFromHeaders;
  readonly #base: string;
  readonly #authorize: Authorize | undefined;

  constructor(base: string, authorize: Authorize | undefined) {
    this.#base = base;
    this.#authorize = authorize;
    this.isGenuine = new URL(base).hostname.endsWith(".core.windows.net");
  }

  async authorize(request: HttpRequest): ReturnType<Authorize> {
    return this.#authorize?.(request) ?? { request };
  }

  isDenial({ status }: HttpResponse): boolean {
    return status === 401 || status === 403;
  }

  errorOf(response: HttpResponse): LakeError {
    const detail = describeXmlError(parseXml(response.body)) || response.headers["x-ms-error-code"];
    return httpError(response, {
      detail,
      remedy: this.#authorize ? "check the credentials" : "the request was not signed",
    });
  }

  async stat(call: Call, key: string): Promise<FileStatus | undefined> {
    const response = await call(this.#request("HEAD", key));
    if (response.status === 404 || response.headers["x-ms-meta-hdi_isfolder"] === "true") return undefined;
    return statusFromHeaders(this.#checked(response), sizeOf(response.size));
  }

  get(call: Call, key: string, range: FileRange): Promise<HttpResponse> {
    return call(this.#request("GET", key), { range });
  }

  async list(call: Call, prefix: string, _from: string | undefined, marker: string | undefined): Promise<ListPage> {
    const query = {
      restype: "container",
      comp: "list",
      prefix: prefix || undefined,
      delimiter: "/",
      include: "metadata",
      marker,
    };
    const { body } = this.#checked(await call(this.#request("GET", "", query)));
    const xml = parseXml(body);
    if (xml.children.length === 0 || !decodeUtf8(body).includes("</EnumerationResults>"))
      throw new LakeError("io", "the endpoint did not answer as Azure does");
    const folders = elementsOf(xml, "BlobPrefix").map((item) => ({ name: nameOf(item), folder: true }));
    return { entries: [...elementsOf(xml, "Blob").map(entryOf), ...folders], next: textOf(xml, "NextMarker") };
  }

  async put(call: Call, key: string, bytes: Uint8Array, ifAbsent: boolean): Promise<boolean> {
    const headers = { "x-ms-blob-type": "BlockBlob", ...(ifAbsent && { "if-none-match": "*" }) };
    const response = await call(this.#request("PUT", key, {}, bytes, headers));
    const exists = ["BlobAlreadyExists", "ConditionNotMet"].includes(response.headers["x-ms-error-code"] ?? "");
    if (!(ifAbsent && exists)) this.#checked(response);
    return isOk(response);
  }

  async delete(call: Call, key: string): Promise<void> {
    const response = await call(this.#request("DELETE", key));
    if (response.status !== 404) this.#checked(response);
  }

  async startUpload(call: Call, key: string): Promise<Upload> {
    // Blocks are staged under the blob's name, so two uploads must not share their ids, which have one length.
    const upload = crypto.randomUUID();
    const blocks: string[] = [];
    return {
      concurrency: BLOCKS_AT_ONCE,
      part: async (index, _offset, bytes) => {
        const blockid = btoa(upload + String(index).padStart(6, "0"));
        blocks[index] = `<Latest>${blockid}</Latest>`;
        this.#checked(await call(this.#request("PUT", key, { comp: "block", blockid }, bytes)));
      },
      complete: async () => {
        const body = encodeUtf8(`<?xml version="1.0" encoding="utf-8"?><BlockList>${blocks.join("")}</BlockList>`);
        this.#checked(await call(this.#request("PUT", key, { comp: "blocklist" }, body)));
      },
      // Staged blocks are invisible and cannot be removed. Azure drops them after a week.
      abort: async () => {},
    };
  }

  #request(method: string, key: string, query = {}, body?: Uint8Array, headers = {}): HttpRequest {
    const url = new URL(`${this.#base}${key && `/${encodeKey(key)}`}${formatQuery(query)}`);
    const md5 = body && md5Of(body);
    return {
      method,
      url,
      body,
      headers: { "x-ms-version": API_VERSION, ...(md5 && { "content-md5": md5 }), ...headers },
    };
  }

  #checked(response: HttpResponse): HttpResponse {
    if (isOk(response)) return response;
    throw this.errorOf(response);
  }
}
