import { once } from "node:events";
import { Agent, createServer, request as forward } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";

/** Serves `handle(request, response)` on a free loopback port. */
export async function serve(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    endpoint: `http://127.0.0.1:${server.address().port}`,
    stop: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}

/**
 * A proxy in front of `target` that keeps the Host header, so signatures hold. Set these at any time:
 *
 * - `delay`: milliseconds added to each request.
 * - `fault({ method, url, headers, body })`, which may be async, may change `url` and `headers`, and gives nothing or
 *   "busy" (503, not passed on), "busy-after" (passed on, then 503), "drop-request", "drop-reply" (passed on),
 *   "cut" (half the body), "stall" (no reply), "ignore-range", or a reply of its own as `{ status, headers, body }`.
 *
 * `requests` lists each request with its `fault`, `status` and the `bytes` of its reply.
 */
export async function startProxy(target, { delay = 0, fault } = {}) {
  const agent = new Agent({ keepAlive: true });
  const proxy = { delay, fault, requests: [] };

  async function handle(incoming, response) {
    const { method, url } = incoming;
    const seen = { method, url, headers: { ...incoming.headers }, body: await buffer(incoming), bytes: 0 };
    proxy.requests.push(seen);
    if (proxy.delay) await sleep(proxy.delay);
    const fault = await proxy.fault?.(seen);
    const { headers, body } = seen;
    // Uploads would otherwise stay in memory.
    Object.assign(seen, { fault, body: body.length > 1 << 20 ? undefined : body });
    const answer = ({ status, headers = {}, body = "" }) => {
      seen.status = status;
      response.writeHead(status, headers).end(body);
    };
    if (typeof fault === "object" && fault) return answer(fault);
    if (fault === "busy") return answer({ status: 503 });
    if (fault === "drop-request") return response.destroy();
    if (fault === "stall") return;
    if (fault === "ignore-range") delete headers.range;

    const [reply] = await once(forward(target, { method, path: seen.url, headers, agent }).end(body), "response");
    seen.status = reply.statusCode;
    if (["busy-after", "drop-reply", "cut"].includes(fault)) {
      const whole = await buffer(reply);
      if (fault === "busy-after") return answer({ status: 503 });
      if (fault === "drop-reply" || whole.length === 0) return response.destroy();
      response.writeHead(reply.statusCode, reply.headers);
      return response.write(whole.subarray(0, whole.length >> 1), () => response.destroy());
    }
    response.writeHead(reply.statusCode, reply.headers).on("close", () => reply.destroy());
    reply.on("data", (chunk) => {
      seen.bytes += chunk.length;
    });
    reply.on("error", () => response.destroy()).pipe(response);
  }

  const server = await serve((incoming, response) => handle(incoming, response).catch(() => response.destroy()));
  return Object.assign(proxy, {
    endpoint: server.endpoint,
    /** The requests since the last call, and the bytes of their replies. */
    take() {
      const requests = proxy.requests.splice(0);
      return { requests, bytes: requests.reduce((sum, { bytes }) => sum + bytes, 0) };
    },
    async stop() {
      await server.stop();
      agent.destroy();
    },
  });
}
