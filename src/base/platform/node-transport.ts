// Node's own client starts sooner than its `fetch`, and moves bytes for less. Its global agents keep connections alive.
import type { HttpHeaders, Transport } from "./platform.ts";

export const nodeTransport: Transport = async ({ method, url, headers, body, tls }, receive, signal) => {
  const { default: client } = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
  const hasProxy = ["https_proxy", "http_proxy", "all_proxy"].some(
    (name) => process.env[name] ?? process.env[name.toUpperCase()],
  );
  const agent = hasProxy ? (await import("./node-proxy.ts")).proxyAgentFor(url) : undefined;
  return new Promise((resolve, reject) => {
    const request = client.request(url, {
      ...tls,
      agent,
      method,
      headers: { "user-agent": "lakekit", ...headers },
      signal,
    });
    // Node would leave it out of a GET or a DELETE.
    if (body) request.setHeader("content-length", body.length);
    request.on("error", reject);
    request.on("response", (response) => {
      const take = receive(response.statusCode!, response.headers as HttpHeaders);
      response.on("error", reject).on("end", resolve);
      response.on("data", (chunk: Uint8Array) => {
        if (take(chunk)) return;
        resolve();
        response.destroy();
      });
    });
    request.end(body);
  });
};
