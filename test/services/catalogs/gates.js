// The reference catalog accepts any token and hands out keys that never expire. These stand in front of it and of S3.
import { createHash, createHmac, randomUUID } from "node:crypto";
import { SignatureV4 } from "@smithy/signature-v4";
import { onTestFinished } from "vitest";
import { signV4 } from "../../../src/storage/http/sign-v4.ts";
import { startProxy } from "../support/proxy.js";

export const json = (body, status = 200) => ({ status, body: JSON.stringify(body) });
const DENIED = json({ error: { type: "NotAuthorizedException", message: "not accepted", code: 401 } }, 401);

/** A proxy that lasts until the test ends. */
export async function inFrontOf(target, fault) {
  const proxy = await startProxy(target, { fault });
  onTestFinished(proxy.stop);
  return proxy;
}

/** Passes a request on, and splices members into the reply as text, since parsing would round its snapshot ids. */
export async function withMembers(target, { method, url, body }, members) {
  const headers = { "content-type": "application/json" };
  const reply = await fetch(target + url, { method, headers, body: method === "POST" ? body : undefined });
  const text = await reply.text();
  return { status: reply.status, body: reply.ok ? `${text.slice(0, -1)},${JSON.stringify(members).slice(1)}` : text };
}

/** OAuth2's client credentials flow. `tokens` has each token that was issued, with its expiry. */
export function oauthGate({ id, secret, seconds }) {
  const tokens = new Map();
  function fault({ url, headers, body }) {
    if (!url.endsWith("/oauth/tokens")) return Date.now() < tokens.get(headers.authorization) ? undefined : DENIED;
    const form = Object.fromEntries(new URLSearchParams(String(body)));
    if (form.grant_type !== "client_credentials" || form.client_id !== id || form.client_secret !== secret)
      return json(
        { error: "invalid_client", error_description: `no client has the secret ${form.client_secret}` },
        401,
      );
    const token = randomUUID();
    tokens.set(`Bearer ${token}`, Date.now() + seconds * 1000);
    return json({ access_token: token, token_type: "bearer", expires_in: seconds });
  }
  return { tokens, fault };
}

class Sha256 {
  constructor(key) {
    this.hash = key ? createHmac("sha256", key) : createHash("sha256");
  }
  update = (bytes) => void this.hash.update(bytes);
  digest = async () => this.hash.digest();
}

/** Turns down whatever AWS's own signer would have signed differently. */
export function sigV4Gate(signing) {
  const signer = new SignatureV4({ ...signing, sha256: Sha256 });
  return async ({ method, url, headers, body }) => {
    const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)?.[1].split(";");
    if (!names) return DENIED;
    const [path, query] = url.split("?");
    const kept = names.filter((name) => !/^x-amz-(content-sha256|security-token)$/.test(name));
    const request = {
      method,
      path,
      query: Object.fromEntries(new URLSearchParams(query)),
      headers: Object.fromEntries(kept.map((name) => [name, headers[name]])),
      body,
    };
    const signingDate = new Date(headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
    const signed = await signer.sign(request, { signingDate });
    return signed.headers.authorization === headers.authorization ? undefined : DENIED;
  };
}

/** Temporary keys from MinIO's token service, which a proxy in front of it lets expire within `milliseconds`. */
export async function expiringKeys(minio, milliseconds) {
  const sessions = new Map();
  const proxy = await inFrontOf(minio.endpoint, ({ headers }) => {
    if (Date.now() < sessions.get(headers["x-amz-security-token"])) return undefined;
    return { status: 400, body: "<Error><Code>ExpiredToken</Code></Error>" };
  });
  async function issue() {
    const body = Buffer.from("Action=AssumeRole&Version=2011-06-15");
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    const signing = { credentials: minio, region: "us-east-1", service: "sts" };
    const request = await signV4({ method: "POST", url: new URL(minio.endpoint), headers, body }, signing);
    const xml = await (await fetch(request.url, request)).text();
    const [id, secret, token] = ["AccessKeyId", "SecretAccessKey", "SessionToken"].map(
      (name) => new RegExp(`<${name}>([^<]+)`).exec(xml)[1],
    );
    sessions.set(token, Date.now() + milliseconds);
    return { id, secret, token, expires: sessions.get(token) };
  }
  return { proxy, sessions, issue };
}
