// What differs between S3, Google Cloud Storage and Azure. `objectStorage` does the rest.

import type { LakeError } from "../base/lake-error.ts";
import type { HttpRequest, HttpResponse } from "./http/message.ts";
import type { SendOptions } from "./http/send.ts";
import type { Settings } from "./settings.ts";
import type { FileRange, FileStatus, FolderEntry } from "./storage.ts";
import type { RequestSigner } from "./storage-config.ts";

export interface ObjectName {
  /** In Azure, `container@host`. */
  readonly bucket: string;
  readonly key: string;
}

/** Sends a request to one bucket, with its credentials. */
export type Call = (
  request: HttpRequest,
  options?: Pick<SendOptions, "range" | "retryIf" | "onRepeat">,
) => Promise<HttpResponse>;

export interface ListPage {
  /** Named by their whole keys; a folder's ends in a slash. */
  readonly entries: readonly FolderEntry[];
  readonly next: string | undefined;
}

/** A file on its way up in parts, which are numbered from 0. */
export interface Upload {
  /** How many parts may be under way at once. */
  readonly concurrency: number;
  part(index: number, offset: number, bytes: Uint8Array, isLast: boolean): Promise<void>;
  complete(size: number): Promise<void>;
  /** `call` still works when the upload's own has been cancelled. */
  abort(call: Call): Promise<void>;
}

/** One bucket's requests, and the meaning of its replies. */
export interface Bucket {
  /** Whether it is the vendor's own service, which is known to honour conditions. */
  readonly isGenuine: boolean;
  /** Whether a range may count from the end. */
  readonly readsFromEnd: boolean;
  stat(call: Call, key: string): Promise<FileStatus | undefined>;
  get(call: Call, key: string, range: FileRange): Promise<HttpResponse>;
  /** The status that the reply to `get` tells. */
  statusOf(response: HttpResponse, size: number): FileStatus;
  list(call: Call, prefix: string, from: string | undefined, page: string | undefined): Promise<ListPage>;
  /** Tells whether it wrote, which it fails to do only `ifAbsent`. */
  put(call: Call, key: string, bytes: Uint8Array, ifAbsent: boolean): Promise<boolean>;
  startUpload(call: Call, key: string): Promise<Upload>;
  delete(call: Call, key: string): Promise<void>;
  /** Signs a request. `renew` drops the credentials that it used, where others might be had. */
  authorize(request: HttpRequest): Promise<{ request: HttpRequest; renew?: (() => void) | undefined }>;
  /** Whether a reply turns the credentials down. */
  isDenial(response: HttpResponse): boolean;
  /** Whether a reply, such as one that names another region, calls for another attempt. */
  retryIf?(response: HttpResponse): boolean;
  errorOf(response: HttpResponse): LakeError;
}

export interface ObjectService {
  /** Where the buckets are, which tells this store's files from another's. */
  readonly endpoint: string;
  bucket(name: string): Bucket;
}

/** `home` is the bucket of the location that was opened. */
export type Connect = (settings: Settings, home: string, sign?: RequestSigner) => Promise<ObjectService>;
