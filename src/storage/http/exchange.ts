import { platform } from "#platform";
import { concatBytes } from "../../base/bytes.ts";
import { LakeError } from "../../base/lake-error.ts";
import { KIB } from "../../base/limits.ts";
import { onAbort } from "../../base/on-abort.ts";
import type { HttpHeaders } from "../../base/platform/platform.ts";
import { type HttpRange, type HttpRequest, type HttpResponse, isOk } from "./message.ts";

const ERROR_BODY_BYTES = 64 * KIB;
/** An upload shows no progress, so it is given the time that it would take at this rate. */
const SLOWEST_UPLOAD_BYTES_PER_MS = 32;
/** Up to this much of an unwanted body is read, which is cheaper than a new connection. */
const DRAINED_BYTES = 64 * KIB;

export interface ExchangeOptions {
  readonly range: HttpRange | undefined;
  readonly maxBytes: number;
  readonly timeout: number;
  readonly mayRedirect: boolean;
  readonly signal: AbortSignal | undefined;
}

/** Keeps one stretch of a body as it passes. */
class Body {
  seen = 0;
  readonly #range: HttpRange;
  readonly #chunks: Uint8Array[] = [];
  #kept = 0;

  constructor(range: HttpRange) {
    this.#range = range;
  }

  get isComplete(): boolean {
    return "length" in this.#range && this.#kept === this.#range.length;
  }

  take(chunk: Uint8Array): void {
    const range = this.#range;
    const start = "last" in range ? 0 : Math.max(0, range.offset - this.seen);
    const wanted = "last" in range ? chunk : chunk.subarray(start, start + range.length - this.#kept);
    this.seen += chunk.length;
    if (wanted.length === 0) return;
    this.#chunks.push(wanted);
    this.#kept += wanted.length;
    while ("last" in range && this.#kept - this.#chunks[0]!.length >= range.last)
      this.#kept -= this.#chunks.shift()!.length;
  }

  bytes(): Uint8Array {
    const bytes = concatBytes(this.#chunks);
    return "last" in this.#range && bytes.length > this.#range.last ? bytes.slice(-this.#range.last) : bytes;
  }
}

function countOf(text: string | undefined): number | undefined {
  return text !== undefined && /^\d{1,15}$/.test(text) ? Number(text) : undefined;
}

/** The size of the whole resource, after checking that a partial reply is the part that was asked for. */
function checkPart(range: HttpRange, headers: HttpHeaders, received: number): number | undefined {
  // A browser sees this header only if the server exposes it.
  if (headers["content-range"] === undefined) return undefined;
  // The end of an empty file has no first byte, and servers spell that in their own ways.
  if (received === 0 && headers["content-range"].endsWith("/0")) return 0;
  const [, first, last, size] = (/^bytes (\d+)-(\d+)\/(\d+|\*)$/.exec(headers["content-range"]) ?? []).map(countOf);
  const [start, end] =
    "last" in range
      ? [Math.max(0, size! - range.last), size!]
      : [range.offset, Math.min(range.offset + range.length, size ?? last! + 1)];
  if (first !== start || received !== end - start) throw new Error("the reply is not the range that was asked for");
  return size;
}

/** One attempt. It throws a `LakeError` only where another attempt would be no use. */
export async function exchange(
  request: HttpRequest,
  { range, maxBytes, timeout, mayRedirect, signal }: ExchangeOptions,
): Promise<HttpResponse> {
  const transport = await platform.loadTransport();
  signal?.throwIfAborted();
  const controller = new AbortController();
  const stopListening = signal && onAbort(signal, () => controller.abort());
  let lastHeard = Date.now() + (request.body?.length ?? 0) / SLOWEST_UPLOAD_BYTES_PER_MS;
  let silent = false;
  const watchdog = setInterval(() => {
    // It takes two looks, so that what arrived while this thread was busy is noticed first.
    if (silent && Date.now() - lastHeard > timeout) controller.abort();
    silent = Date.now() - lastHeard > timeout;
  }, timeout / 8);

  let head!: { status: number; headers: HttpHeaders };
  let body!: Body;
  const receive = (status: number, headers: HttpHeaders): ((chunk: Uint8Array) => boolean) => {
    head = { status, headers };
    lastHeard = Date.now();
    const ignoredRange = status === 200 ? range : undefined;
    const limit = range ? ("last" in range ? range.last : range.length) : maxBytes;
    body = new Body(ignoredRange ?? { offset: 0, length: isOk(head) ? limit + 1 : ERROR_BODY_BYTES });
    const length = countOf(headers["content-length"]);
    return (chunk) => {
      lastHeard = Date.now();
      body.take(chunk);
      if (!body.isComplete) return true;
      // With no length in the head, only the end of the body tells the size.
      return ignoredRange !== undefined && (length === undefined || length - body.seen <= DRAINED_BYTES);
    };
  };
  try {
    const headers = { "accept-encoding": "identity", ...request.headers };
    await transport({ ...request, body: request.body, headers, mayRedirect }, receive, controller.signal);
  } catch (error) {
    throw controller.signal.aborted ? new Error(`nothing came for ${timeout / 1000} s`) : error;
  } finally {
    clearInterval(watchdog);
    stopListening?.();
  }
  if (!range && body.seen > maxBytes)
    throw new LakeError("limit-exceeded", `the reply of ${request.url.host} is above the limit of ${maxBytes} bytes`);
  const size =
    range && head.status === 206
      ? checkPart(range, head.headers, body.seen)
      : (countOf(head.headers["content-length"]) ?? (request.method === "HEAD" ? undefined : body.seen));
  return { request, ...head, body: body.bytes(), size };
}
