import type { HttpHeaders } from "../../base/platform/platform.ts";

export interface HttpRequest {
  readonly method: string;
  readonly url: URL;
  /** Names are in lower case. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly body?: Uint8Array | undefined;
  /** Node's TLS options, for a server with an authority of its own or one that wants a certificate. */
  readonly tls?: object | undefined;
}

/** Up to `length` bytes from `offset` on, or the `last` so many. */
export type HttpRange = { readonly offset: number; readonly length: number } | { readonly last: number };

export interface HttpResponse {
  /** As it was sent, with its credentials. */
  readonly request: HttpRequest;
  readonly status: number;
  readonly headers: HttpHeaders;
  /** Of a successful request for a range, just that range, even if the server sent everything. */
  readonly body: Uint8Array;
  /** The size of the whole resource, where the reply tells it. */
  readonly size: number | undefined;
}

export function isOk({ status }: { readonly status: number }): boolean {
  return status >= 200 && status < 300;
}

export function isTransient(status: number): boolean {
  return [408, 429, 500, 502, 503, 504].includes(status);
}

export function withHeaders(request: HttpRequest, headers: Readonly<Record<string, string>>): HttpRequest {
  return { ...request, headers: { ...request.headers, ...headers } };
}

/** Escapes all but RFC 3986's unreserved characters, as signatures need. */
export function encodeComponent(text: string): string {
  return encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
}

/** With its `?`, unless it is empty. Unlike `URLSearchParams`, it never writes a space as `+`. */
export function formatQuery(parameters: Readonly<Record<string, string | number | undefined>>): string {
  const pairs = Object.entries(parameters).flatMap(([name, value]) =>
    value === undefined ? [] : `${encodeComponent(name)}=${encodeComponent(String(value))}`,
  );
  return pairs.length > 0 ? `?${pairs.join("&")}` : "";
}
