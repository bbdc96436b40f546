import { randomBytes, timingSafeEqual } from "node:crypto";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

export interface PageRequest {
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
  readonly body: string;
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
  const server = createServer(({ method = "", url = "", headers }, response) => {
    const [path = "", ...query] = url.split("?");
    const gone = new AbortController();
    response.on("close", () => response.writableEnded || gone.abort());
    page({ method, path, query: new URLSearchParams(query.join("?")), headers, signal: gone.signal }).then(
      ({ status, type, body, headers }) => response.writeHead(status, { "content-type": type, ...headers }).end(body),
      () => response.writeHead(500).end(),
    );
  });
  await new Promise<void>((done, fail) => server.on("error", fail).listen(port, host, done));
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}
