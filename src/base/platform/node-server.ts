import { randomBytes, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";

/** An address may hold a whole query. */
const MOST_HEADER_BYTES = 2 ** 20;

export interface PageRequest {
  /** The server's own. */
  readonly port: number;
  readonly method: string;
  readonly path: string;
  readonly query: URLSearchParams;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  /** Aborted if the client goes away before it has the answer. */
  readonly signal: AbortSignal;
}

export interface Page {
  readonly status: number;
  readonly type: string;
  /** A stream that fails breaks the connection, so that a client never takes a part for the whole. */
  readonly body: string | Uint8Array | AsyncIterable<Uint8Array>;
  readonly headers?: Readonly<Record<string, string>>;
}

/** A path that cannot be guessed. `within` gives the rest of a path that starts with it, and takes no less time for a near miss. */
export function secretPath(): { root: string; within(path: string): string | undefined } {
  const root = Buffer.from(`/${randomBytes(16).toString("hex")}/`);
  return {
    root: String(root),
    within(path) {
      const start = Buffer.from(path).subarray(0, root.length);
      return start.length === root.length && timingSafeEqual(start, root) ? path.slice(root.length - 1) : undefined;
    },
  };
}

/** Port 0 means any that is free. */
export async function servePages(
  host: string,
  port: number,
  page: (request: PageRequest) => Promise<Page>,
): Promise<{ port: number; close(): void }> {
  const server = createServer({ maxHeaderSize: MOST_HEADER_BYTES }, async (request, response) => {
    const { method = "", url = "", headers, socket } = request;
    const [path = "", ...rest] = url.split("?");
    const [query, gone] = [new URLSearchParams(rest.join("?")), new AbortController()];
    response.on("close", () => response.writableEnded || gone.abort());
    try {
      const { status, type, body, ...more } = await page({
        port: socket.localPort!,
        method,
        path,
        query,
        headers,
        signal: gone.signal,
      });
      response.writeHead(status, { "content-type": type, ...more.headers });
      if (typeof body === "string" || body instanceof Uint8Array) response.end(body);
      else await pipeline(body, response);
    } catch {
      if (!response.headersSent) response.writeHead(500).end();
    }
  });
  await new Promise<void>((done, fail) => server.on("error", fail).listen(port, host, done));
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}
