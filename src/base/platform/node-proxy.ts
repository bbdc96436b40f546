// `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, as curl and the vendors' own clients read them.
import type { Agent } from "node:http";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";
import { remember } from "../remember.ts";

const agents = new Map<string, Agent>();

/** Nothing where the request goes straight to its server. A proxy's own loopback is not the one that was meant. */
export function proxyAgentFor({ href, protocol, hostname }: URL): Agent | undefined {
  const proxy = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname) ? "" : getProxyForUrl(href);
  if (!proxy) return undefined;
  return remember(
    agents,
    protocol + proxy,
    () => new (protocol === "https:" ? HttpsProxyAgent : HttpProxyAgent)(proxy, { keepAlive: true }),
  );
}
