import { createHash } from "node:crypto";
import { serve } from "./proxy.js";

/** A static web server for a map of paths to bytes or text, with ranges and etags. Any page may read from it. */
export function serveFiles(files) {
  return serve((request, response) => {
    const content = files.get(decodeURIComponent(new URL(request.url, "http://host").pathname.slice(1)));
    response.setHeader("access-control-allow-origin", "*");
    response.setHeader("access-control-expose-headers", "content-range, etag");
    if (content === undefined) return response.writeHead(404).end();
    const bytes = Buffer.from(content);
    const etag = `"${createHash("md5").update(bytes).digest("hex")}"`;
    const [, first, last] = /^bytes=(\d+)-(\d+)$/.exec(request.headers.range ?? "") ?? [];
    if (first === undefined) return response.writeHead(200, { etag, "content-length": bytes.length }).end(bytes);
    if (Number(first) >= bytes.length) return response.writeHead(416).end();
    const part = bytes.subarray(Number(first), Number(last) + 1);
    const range = `bytes ${first}-${Number(first) + part.length - 1}/${bytes.length}`;
    response.writeHead(206, { etag, "content-range": range, "content-length": part.length }).end(part);
  });
}
