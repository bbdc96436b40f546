// The viewer's side of HTTP: whom it answers, and with what.

import { encodeComponent, invalidArgument, type Page, type PageRequest, platform } from "../api/extension.ts";
import { VIEWER_ASSETS, VIEWER_HTML } from "../generated/viewer-files.ts";
import { problemOf } from "./problem.ts";
import type { ViewerService } from "./viewer-service.ts";

export const HOST = "127.0.0.1";
const DOWNLOADS = { csv: "text/csv; charset=utf-8", parquet: "application/vnd.apache.parquet" } as const;

function json(status: number, value: unknown): Page {
  return { status, type: "application/json", body: JSON.stringify(value) };
}

const refusal = (status: number, message: string): Page => json(status, { message, code: "unauthorized" });

/** Another site's page can reach loopback too, by a request of its own or by pointing its name here. */
function isOwnPage({ headers: { host, origin, "sec-fetch-site": site }, port }: PageRequest): boolean {
  const isLocal = [HOST, "localhost"].some((name) => host === `${name}:${port}`);
  return (
    isLocal &&
    [undefined, `http://${host}`].includes(origin as string) &&
    [undefined, "none", "same-origin"].includes(site as string)
  );
}

async function download(service: ViewerService, { query, signal }: PageRequest): Promise<Page> {
  const format = query.get("format");
  if (format !== "csv" && format !== "parquet") throw invalidArgument("a download is csv or parquet");
  const { name, rows } = await service.download(query.get("sheet") ?? "", signal);
  return {
    status: 200,
    type: DOWNLOADS[format],
    // What a browser downloads as CSV is most likely opened by a spreadsheet.
    body: rows.encode(format, { escapeFormulas: format === "csv" }),
    headers: { "content-disposition": `attachment; filename*=UTF-8''${encodeComponent(name)}.${format}` },
  };
}

/** `within` gives what follows the secret in a path that starts with it. */
export function viewerPages(
  service: ViewerService,
  within: (path: string) => string | undefined,
): (request: PageRequest) => Promise<Page> {
  // The grid and the editor add style sheets of their own, which must carry this. Typing makes the browser write style attributes.
  const nonce = crypto.randomUUID();
  const headers = {
    "content-security-policy": `default-src 'none'; script-src 'self'; style-src 'self' 'nonce-${nonce}'; style-src-attr 'unsafe-inline'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'`,
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
  };
  async function pageFor(request: PageRequest): Promise<Page> {
    const path = within(request.path);
    if (path === undefined) return refusal(403, "open the whole address that the viewer gave");
    if (!isOwnPage(request)) return refusal(403, "the viewer answers only its own page, on loopback");
    if (request.method !== "GET") return refusal(405, "the viewer only reads");
    if (path === "/")
      return { status: 200, type: "text/html; charset=utf-8", body: VIEWER_HTML.replace("{nonce}", nonce) };
    if (path === "/download") return download(service, request);
    if (Object.hasOwn(VIEWER_ASSETS, path)) {
      const { type, gzipped } = VIEWER_ASSETS[path]!;
      return { status: 200, type, body: platform.decodeBase64(gzipped), headers: { "content-encoding": "gzip" } };
    }
    const answer = service.answer(path.replace("/api/", ""), Object.fromEntries(request.query), request.signal);
    return answer ? json(200, await answer) : json(404, { message: "there is no such page", code: "not-found" });
  }
  return async (request) => {
    const page = await pageFor(request).catch((error: unknown) => {
      const problem = problemOf(error);
      return json(problem.code === "internal" ? 500 : 400, problem);
    });
    return { ...page, headers: { ...headers, ...page.headers } };
  };
}
