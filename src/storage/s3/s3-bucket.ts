// S3's REST interface, for one bucket. A commit depends on its conditional put, so a store without one is refused.

import { platform } from "#platform";
import { decodeUtf8, encodeUtf8 } from "../../base/bytes.ts";
import { LakeError, unsupported } from "../../base/lake-error.ts";
import { type AwsCredentials, isAwsRegion } from "../http/aws-credentials.ts";
import { md5Of, sha256, toBase64 } from "../http/digest.ts";
import type { Expiring } from "../http/expiring.ts";
import { httpError } from "../http/http-error.ts";
import { formatQuery, type HttpRequest, type HttpResponse, isOk } from "../http/message.ts";
import { signV4 } from "../http/sign-v4.ts";
import { decodePercent } from "../location.ts";
import type { Bucket, Call, ListPage, Upload } from "../object-service.ts";
import { encodeKey, sizeOf, statusFromHeaders, timeOf } from "../remote-file.ts";
import type { FileRange, FileStatus } from "../storage.ts";
import type { RequestSigner } from "../storage-config.ts";
import { describeXmlError, elementsOf, escapeXml, parseXml, textOf, type Xml } from "../xml.ts";
import type { S3Protection } from "./s3-protection.ts";

/** A request is made against this, and gets its real host when it is signed, by when the region may be known. */
const UNPLACED = "http://bucket.invalid";
const PARTS_AT_ONCE = 4;
const SHA256 = "x-amz-checksum-sha256";

function requestOf(method: string, key: string, query = {}, headers = {}, body?: Uint8Array): HttpRequest {
  return { method, url: new URL(`${UNPLACED}/${encodeKey(key)}${formatQuery(query)}`), headers, body };
}

/** A bucket with Object Lock takes no bytes without one. MD5 is the only kind that every imitation of S3 knows. */
async function checksumOf(bytes: Uint8Array): Promise<Record<string, string>> {
  const md5 = md5Of(bytes);
  return md5 ? { "content-md5": md5 } : { [SHA256]: toBase64(await sha256(bytes)) };
}

function codeOf(response: HttpResponse): string | undefined {
  return isOk(response) ? undefined : textOf(parseXml(response.body), "Code");
}

/** How one bucket is addressed and signed for. */
export interface S3Access {
  readonly sign: RequestSigner | undefined;
  readonly credentials: Expiring<AwsCredentials> | undefined;
  readonly isAws: boolean;
  readonly protection: S3Protection;
  region: string;
  /** The bucket's URL in `region`, with no slash at its end. */
  base(): string;
}

export class S3Bucket implements Bucket {
  readonly isGenuine: boolean;
  readonly readsFromEnd = true;
  readonly statusOf = statusFromHeaders;
  readonly #access: S3Access;

  constructor(access: S3Access) {
    this.#access = access;
    this.isGenuine = access.isAws;
  }

  async authorize(unplaced: HttpRequest): ReturnType<Bucket["authorize"]> {
    const source = this.#access.credentials;
    const credentials = await source?.get();
    const request = { ...unplaced, url: new URL(this.#access.base() + unplaced.url.href.slice(UNPLACED.length)) };
    if (!credentials) return { request: (await this.#access.sign?.(request, this.#access.region)) ?? request };
    return {
      request: await signV4(request, { credentials, region: this.#access.region, service: "s3" }),
      renew: credentials.sessionToken ? () => source!.reject(credentials) : undefined,
    };
  }

  /** An expired token gets a 400, which after a HEAD has no body to say so. */
  isDenial(response: HttpResponse): boolean {
    const { status, request } = response;
    return status === 403 || (status === 400 && (request.method === "HEAD" || /Token/.test(codeOf(response) ?? "")));
  }

  retryIf(response: HttpResponse): boolean {
    const { status, headers, request, body } = response;
    if (![301, 307, 400, 409].includes(status)) return false;
    const region = headers["x-amz-bucket-region"] ?? textOf(parseXml(body), "Region");
    if (region && isAwsRegion(region)) {
      this.#access.region = region;
      const signedFor = request.headers?.authorization?.includes(`/${region}/s3/`) ?? true;
      if (!signedFor || !request.url.href.startsWith(this.#access.base())) return true;
    }
    return ["RequestTimeout", "ConditionalRequestConflict", "BadDigest"].includes(codeOf(response) ?? "");
  }

  errorOf(response: HttpResponse): LakeError {
    const remedy = this.#access.credentials ? "check the credentials" : "the request was not signed";
    return httpError(response, { detail: describeXmlError(parseXml(response.body)), remedy });
  }

  async stat(call: Call, key: string): Promise<FileStatus | undefined> {
    const response = await call(requestOf("HEAD", key, {}, this.#access.protection.customerKey));
    if (response.status === 404) return undefined;
    if (isOk(response)) return statusFromHeaders(response, sizeOf(response.size));
    // Only the reply to a GET says what is wrong.
    const explained = response.status < 500 ? await this.get(call, key, { offset: 0, length: 1 }) : response;
    throw this.errorOf(isOk(explained) ? response : explained);
  }

  get(call: Call, key: string, range: FileRange): Promise<HttpResponse> {
    return call(requestOf("GET", key, {}, this.#access.protection.customerKey), { range });
  }

  async list(call: Call, prefix: string, from: string | undefined, page: string | undefined): Promise<ListPage> {
    const query = { "list-type": 2, prefix, delimiter: "/", "encoding-type": "url", "continuation-token": page };
    const reply = await call(requestOf("GET", "", { ...query, "start-after": from?.slice(0, -1) }));
    const xml = this.#document(reply);
    // The parser takes a document that was cut short, which would be a listing with files missing.
    if (xml.children.length === 0 || !decodeUtf8(reply.body).includes("</ListBucketResult>"))
      throw new LakeError("io", "the endpoint did not answer as S3 does");
    const isEncoded = textOf(xml, "EncodingType") === "url";
    const nameOf = (text = ""): string => (isEncoded ? decodePercent(text.replaceAll("+", " ")) : text);
    const next = textOf(xml, "NextContinuationToken");
    const isTruncated = textOf(xml, "IsTruncated") === "true";
    if (isTruncated && !next) throw new LakeError("io", "the store cut a listing short, and named no next page");
    const files = elementsOf(xml, "Contents").map((item) => ({
      name: nameOf(textOf(item, "Key")),
      folder: false,
      size: sizeOf(textOf(item, "Size")),
      modified: timeOf(textOf(item, "LastModified")),
    }));
    const folders = elementsOf(xml, "CommonPrefixes").map((item) => nameOf(textOf(item, "Prefix")));
    return {
      entries: [...files, ...folders.map((name) => ({ name, folder: true }))],
      next: isTruncated ? next : undefined,
    };
  }

  async put(call: Call, key: string, bytes: Uint8Array, ifAbsent: boolean): Promise<boolean> {
    const headers = {
      ...this.#access.protection.creating,
      ...(await checksumOf(bytes)),
      ...(ifAbsent && { "if-none-match": "*" }),
    };
    const response = await call(requestOf("PUT", key, {}, headers, bytes));
    if (ifAbsent && response.status === 501)
      throw unsupported(
        "this store has no conditional put, so a commit could overwrite another; write through a catalog",
      );
    if (!isOk(response) && !(ifAbsent && response.status === 412)) throw this.errorOf(response);
    return isOk(response);
  }

  async delete(call: Call, key: string): Promise<void> {
    if (!this.#access.protection.mayDelete) throw unsupported("it is not removed, since s3.delete-enabled is false");
    const response = await call(requestOf("DELETE", key));
    if (!isOk(response) && response.status !== 404) throw this.errorOf(response);
  }

  async startUpload(call: Call, key: string): Promise<Upload> {
    const { creating, customerKey } = this.#access.protection;
    // Any checksum of parts but MD5 must be announced, and repeated at the end.
    const announced = platform.startMd5() ? {} : { "x-amz-checksum-algorithm": "SHA256" };
    const started = await call(requestOf("POST", key, { uploads: "" }, { ...creating, ...announced }));
    const uploadId = textOf(this.#document(started), "UploadId");
    if (!uploadId) throw new LakeError("io", "the store did not start the upload");
    const parts: string[] = [];
    return {
      concurrency: PARTS_AT_ONCE,
      part: async (index, _offset, bytes) => {
        const headers = { ...customerKey, ...(await checksumOf(bytes)) };
        const response = await call(requestOf("PUT", key, { partNumber: index + 1, uploadId }, headers, bytes));
        if (!isOk(response)) throw this.errorOf(response);
        const checksum = headers[SHA256] ? `<ChecksumSHA256>${headers[SHA256]}</ChecksumSHA256>` : "";
        parts[index] =
          `<Part><PartNumber>${index + 1}</PartNumber><ETag>${escapeXml(response.headers.etag ?? "")}</ETag>${checksum}</Part>`;
      },
      complete: async (size) => {
        const body = encodeUtf8(`<CompleteMultipartUpload>${parts.join("")}</CompleteMultipartUpload>`);
        // The status is sent before the work is done, so a failure can come as a 200.
        const failed = ({ body }: HttpResponse): boolean =>
          !decodeUtf8(body).includes("</CompleteMultipartUploadResult>");
        let repeated = false;
        const response = await call(requestOf("POST", key, { uploadId }, customerKey, body), {
          onRepeat: () => (repeated = true),
          retryIf: (reply) => isOk(reply) && failed(reply),
        });
        // An attempt whose reply was lost has used the upload up.
        if (repeated && response.status === 404 && (await this.stat(call, key))?.size === size) return;
        if (failed(response)) throw this.errorOf(response);
      },
      abort: async (cleanUp) => void (await cleanUp(requestOf("DELETE", key, { uploadId }))),
    };
  }

  #document(response: HttpResponse): Xml {
    if (!isOk(response)) throw this.errorOf(response);
    return parseXml(response.body);
  }
}
