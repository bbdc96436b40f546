import type { Transport } from "./platform.ts";

export const fetchTransport: Transport = async ({ method, url, headers, body, mayRedirect }, receive, signal) => {
  const response = await fetch(url, {
    method,
    headers,
    body: (body as Uint8Array<ArrayBuffer> | undefined) ?? null,
    redirect: mayRedirect ? "follow" : "error",
    // A stored reply would hide new commits, and the cache makes reads of one file wait for each other.
    cache: "no-store",
    signal,
  });
  const received: Record<string, string> = {};
  response.headers.forEach((value, name) => {
    received[name] = value;
  });
  // The body arrives decoded, and then this is not its length.
  if (received["content-encoding"]) delete received["content-length"];
  const take = receive(response.status, received);
  const reader = response.body?.getReader();
  for (let step = await reader?.read(); step && !step.done; step = await reader!.read()) {
    if (!take(step.value)) return reader!.cancel();
  }
};
