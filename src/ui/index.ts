// `lakekit/ui`: a web page that shows a table, and only reads. Everything here is a promise to keep.

import {
  checkOptionNames,
  checkWholeNumber,
  invalidArgument,
  messageOf,
  OpenTable,
  type Page,
  type PageRequest,
  secretPath,
  servePages,
} from "../api/extension.ts";
import { LakeError, type Table } from "../api/index.ts";
import { VIEWER_FILES } from "../generated/viewer-files.ts";
import type { Answers } from "./answers.ts";
import { tableViewer } from "./table-viewer.ts";

const HOST = "127.0.0.1";
const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
};

/** Where the viewer listens. It is always on the loopback address. */
export interface ViewerOptions {
  /** By default, any that is free. */
  port?: number | undefined;
}

/** A running web page for one table. */
export interface Viewer {
  /** It holds a secret. Whoever has it, on this machine, can read the table. */
  readonly url: string;
  close(): Promise<void>;
}

const json = (status: number, value: unknown): Page => ({
  status,
  type: "application/json",
  body: JSON.stringify(value),
});

/** Another site's page can reach loopback too, by a request of its own or by pointing its name here. */
function isOwnPage({ headers: { host, origin, "sec-fetch-site": site } }: PageRequest, port: number): boolean {
  const isLocal = [HOST, "localhost"].some((name) => host === `${name}:${port}`);
  return (
    isLocal &&
    [undefined, `http://${host}`].includes(origin as string) &&
    [undefined, "none", "same-origin"].includes(site as string)
  );
}

/** Serves a read-only page about a table, on loopback. */
export async function openViewer<R extends object>(table: Table<R>, options: ViewerOptions = {}): Promise<Viewer> {
  checkOptionNames(options, ["port"]);
  checkWholeNumber("the port", options.port, 0, 65_535);
  if (!(table instanceof OpenTable)) throw invalidArgument("the viewer takes a table that openTable gave");
  const { answering, close } = tableViewer(table);
  // Every user of the machine can reach loopback. A cookie would not do, since it goes to all of a host's ports.
  const secret = secretPath();
  const pageFor = async (request: PageRequest): Promise<Page> => {
    const { method, query, signal } = request;
    const path = secret.within(request.path);
    if (path === undefined) return json(403, { error: "open the whole address that the viewer gave" });
    const name = path.replace("/api/", "") as keyof Answers;
    if (!isOwnPage(request, server.port))
      return json(403, { error: "the viewer answers only its own page, on loopback" });
    if (method !== "GET") return json(405, { error: "the viewer only reads" });
    if (Object.hasOwn(VIEWER_FILES, path)) return { status: 200, ...VIEWER_FILES[path]! };
    if (!Object.hasOwn(answering, name)) return json(404, { error: "there is no such page" });
    try {
      return json(200, await answering[name](Object.fromEntries(query), signal));
    } catch (error) {
      return json(error instanceof LakeError ? 400 : 500, { error: messageOf(error) });
    }
  };
  const server = await servePages(HOST, options.port ?? 0, async (request) => ({
    ...(await pageFor(request)),
    headers: HEADERS,
  })).catch((cause: unknown) => {
    throw new LakeError("io", `the viewer cannot listen on port ${options.port} (${messageOf(cause)})`, { cause });
  });
  return {
    url: `http://${HOST}:${server.port}${secret.root}`,
    async close() {
      server.close();
      close();
    },
  };
}
