// The one way that stores and catalogs reach the network.
import { abortError, LakeError, messageOf } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import { onAbort } from "../../base/on-abort.ts";
import { remember } from "../../base/remember.ts";
import { type ExchangeOptions, exchange } from "./exchange.ts";
import { redact } from "./http-error.ts";
import { type HttpRange, type HttpRequest, type HttpResponse, isTransient, withHeaders } from "./message.ts";

const ATTEMPTS = 8;
const TIMEOUT_MS = 30_000;
const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 20_000;
const REPLY_BYTES = 64 * MIB;
const REDIRECTS = 5;
const REQUESTS_PER_ORIGIN = 64;
/** No other header follows a redirect to another origin. */
const PUBLIC_HEADERS = ["accept", "range"];
/** These come before anything is sent. */
const UNREACHED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EHOSTDOWN)$/;
/** These too, and will come again. */
const UNUSABLE = /CERT|^ERR_(INVALID|TLS|SSL_WRONG)|^UNABLE_TO_VERIFY/;
/** A wrong address is far likelier than a server that is about to start. */
const ATTEMPTS_IF_UNREACHED = 4;

export interface SendOptions {
  readonly signal?: AbortSignal | undefined;
  /** Adds the credentials, afresh for each attempt. Those in the request's own headers are guarded just as well. */
  readonly authorize?: ((request: HttpRequest) => HttpRequest | Promise<HttpRequest>) | undefined;
  /** Whether a reply that says "not applied" is worth another attempt, such as one with new credentials. */
  readonly retryIf?: ((response: HttpResponse) => boolean) | undefined;
  /**
   * For a request that must not be applied twice. It is repeated only if it certainly was not applied; a 5xx is
   * returned, and a lost reply or an abort on the way throws `commit-unknown`.
   */
  readonly once?: boolean | undefined;
  /** Called when an attempt that may have been applied is followed by another. */
  readonly onRepeat?: (() => void) | undefined;
  readonly range?: HttpRange | undefined;
  /** By default a GET or HEAD follows redirects. Another origin gets no credentials. */
  readonly followRedirects?: boolean | undefined;
  readonly maxBytes?: number | undefined;
  readonly attempts?: number | undefined;
  /** The longest silence, in milliseconds. */
  readonly timeout?: number | undefined;
}

function rangeHeader(range: HttpRange): string {
  return "last" in range ? `bytes=-${range.last}` : `bytes=${range.offset}-${range.offset + range.length - 1}`;
}

const origins = new Map<string, { running: number; waiting: (() => void)[] }>();

async function inTurn<T>(origin: string, run: () => Promise<T>): Promise<T> {
  const line = remember(origins, origin, () => ({ running: 0, waiting: [] }));
  if (line.running < REQUESTS_PER_ORIGIN) line.running++;
  else await new Promise<void>((resolve) => line.waiting.push(resolve));
  try {
    return await run();
  } finally {
    const next = line.waiting.shift();
    if (next) next();
    else if (--line.running === 0) origins.delete(origin);
  }
}

async function follow(first: HttpRequest, options: ExchangeOptions, follows: boolean): ReturnType<typeof exchange> {
  for (let request = first, hops = 0; ; hops++) {
    const response = await inTurn(request.url.origin, () => exchange(request, options));
    const { location } = response.headers;
    if (!follows || !location || ![301, 302, 303, 307, 308].includes(response.status)) return response;
    const url = new URL(location, request.url);
    if (hops === REDIRECTS) throw new LakeError("io", `${first.url.host} redirects more than ${REDIRECTS} times`);
    if (url.protocol !== "https:" && url.protocol !== request.url.protocol)
      throw new LakeError("io", `${request.url.host} redirects to a URL that is not secure`);
    const isSameOrigin = url.origin === request.url.origin;
    const headers = Object.entries(request.headers ?? {}).filter(
      ([name]) => isSameOrigin || PUBLIC_HEADERS.includes(name),
    );
    request = { method: request.method, url, headers: Object.fromEntries(headers) };
  }
}

/** Waits a random part of a time that doubles with each attempt, and at least as long as the server asks. */
export function pause(attempt: number, retryAfter: string | undefined, signal: AbortSignal | undefined): Promise<void> {
  const asked = Number(retryAfter) * 1000 || Date.parse(retryAfter ?? "") - Date.now() || 0;
  const backoff = FIRST_PAUSE_MS * 2 ** attempt * (0.25 + 0.75 * Math.random());
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      stopListening?.();
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : Math.min(Math.max(asked, backoff), LONGEST_PAUSE_MS));
    const stopListening = signal && onAbort(signal, end);
  });
}

/**
 * Sends a request, again after throttling, a 5xx, silence or a body cut short. It returns the last reply whatever its
 * status, and throws if there was none. Its errors hold no credential, and so no `cause`.
 */
export async function send(whole: HttpRequest, options: SendOptions = {}): Promise<HttpResponse> {
  const { signal, range, once, attempts = ATTEMPTS, timeout = TIMEOUT_MS, maxBytes = REPLY_BYTES } = options;
  const request = range ? withHeaders(whole, { range: rangeHeader(range) }) : whole;
  const follows = options.followRedirects ?? ["GET", "HEAD"].includes(request.method);
  for (let attempt = 1; ; attempt++) {
    const signed = (await options.authorize?.(request)) ?? request;
    if (signal?.aborted) throw abortError(signal);
    const mayRedirect = follows && Object.keys(signed.headers ?? {}).every((name) => PUBLIC_HEADERS.includes(name));
    let response: HttpResponse;
    try {
      response = await follow(signed, { range, maxBytes, timeout, mayRedirect, signal }, follows);
    } catch (error) {
      const code = String((error as { code?: unknown }).code);
      const unusable = UNUSABLE.test(code);
      const unsent = unusable || UNREACHED.test(code);
      const said = signal?.aborted ? "aborted" : redact(messageOf(error) || code, signed);
      const reason = `the request to ${signed.url.host} failed (${said})`;
      if (once && !unsent) throw new LakeError("commit-unknown", `${reason}, and may have been applied`);
      if (signal?.aborted) throw abortError(signal);
      if (error instanceof LakeError) throw error;
      if (unusable || attempt >= Math.min(attempts, unsent ? ATTEMPTS_IF_UNREACHED : Infinity))
        throw new LakeError("io", reason, { retryable: !unusable });
      if (!unsent) options.onRepeat?.();
      await pause(attempt, undefined, signal);
      continue;
    }
    const { status, headers } = response;
    const transient = once ? status === 429 : isTransient(status);
    if (attempt >= attempts || !(transient || options.retryIf?.(response))) return response;
    if (transient && status !== 429) options.onRepeat?.();
    if (transient || attempt > 1) await pause(attempt, headers["retry-after"], signal);
  }
}
