// `lakekit/ui`: a web page that shows a table or a catalog, and only reads. Everything here is a promise to keep.

import { checkOptionNames, checkWholeNumber, messageOf, secretPath, servePages } from "../api/extension.ts";
import { type Catalog, LakeError, type Table } from "../api/index.ts";
import { lakeOf } from "./lake.ts";
import { HOST, viewerPages } from "./viewer-pages.ts";
import { viewerService } from "./viewer-service.ts";

/** Where the viewer listens. It is always on the loopback address. */
export interface ViewerOptions {
  /** By default, any that is free. */
  port?: number | undefined;
  /** What queries call a single table, such as `sales.orders`. By default, the last part of its location. */
  name?: string | undefined;
  /**
   * What the command knows and an open table does not: how to open it afresh, and how its user would compact it.
   * @internal
   */
  command?: { reopen?: (signal: AbortSignal) => Promise<Table>; compact(table: string): string } | undefined;
}

/** A running web page for a table or a catalog. */
export interface Viewer {
  /** It holds a secret. Whoever has it, on this machine, can read the tables. */
  readonly url: string;
  /** Stops the server and its work. The table or catalog stays open. */
  close(): Promise<void>;
}

/**
 * Serves a read-only page about a table, or about all the tables of a catalog, on loopback.
 *
 * @example
 * const viewer = await openViewer(await openTable("lake/orders"));
 * console.log(viewer.url);
 */
export async function openViewer<R extends object>(
  source: Table<R> | Catalog,
  options: ViewerOptions = {},
): Promise<Viewer> {
  const { command, ...given } = options;
  checkOptionNames(given, ["port", "name"]);
  const { port = 0, name } = given;
  checkWholeNumber("the port", port, 0, 65_535);
  const lake = lakeOf(source, name, command?.reopen);
  const service = viewerService(lake, command?.compact ?? (() => "await table.compact();"));
  // Every user of the machine can reach loopback. A cookie would not do, since it goes to all of a host's ports.
  const secret = secretPath();
  const server = await servePages(HOST, port, viewerPages(service, secret.within)).catch((cause: unknown) => {
    throw new LakeError("io", `the viewer cannot listen on port ${port} (${messageOf(cause)})`, { cause });
  });
  return { url: `http://${HOST}:${server.port}${secret.root}`, close: async () => server.close() };
}
