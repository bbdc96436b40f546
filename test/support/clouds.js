// Servers on loopback that record what they are sent, and answer just well enough for a write to go through.
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { serve } from "../services/support/proxy.js";

/** `answer(request)` gives `[status, body, headers]`. */
export async function recording(answer) {
  const requests = [];
  const { endpoint, stop } = await serve(async (incoming, response) => {
    const { method, headers } = incoming;
    const request = { method, headers, url: new URL(incoming.url, "http://localhost"), body: await buffer(incoming) };
    requests.push(request);
    const [status, body = "", replyHeaders] = answer(request);
    response.writeHead(status, { "content-length": Buffer.byteLength(body), ...replyHeaders }).end(body);
  });
  onTestFinished(stop);
  return { endpoint, requests };
}

/** It has no files, and keeps none. */
export async function emptyS3() {
  const server = await recording(({ method, url: { searchParams } }) => {
    if (searchParams.has("list-type")) return [200, "<ListBucketResult></ListBucketResult>"];
    if (method === "POST")
      return [200, "<CompleteMultipartUploadResult><UploadId>1</UploadId></CompleteMultipartUploadResult>"];
    return [["GET", "HEAD"].includes(method) ? 404 : 200];
  });
  const keys = { "s3.access-key-id": "OWN", "s3.secret-access-key": "secret" };
  return { ...server, keys, options: { "s3.endpoint": server.endpoint, ...keys } };
}
