// Remote signing: the catalog holds the keys, and signs each request to S3 that it allows.

import { unsupported } from "../base/lake-error.ts";
import { asObject, asString } from "../base/shape.ts";
import { parseEndpoint } from "../storage/settings.ts";
import type { RequestSigner } from "../storage/storage-config.ts";
import type { RestApi } from "./rest-api.ts";
import type { CatalogSettings } from "./settings.ts";
import { required } from "./settings.ts";

/** The catalog's token goes to the catalog's own host alone. */
export function remoteSigner(api: RestApi, served: CatalogSettings): RequestSigner {
  const base = parseEndpoint(
    served["signer.uri"] ?? served["s3.signer.uri"] ?? required(api.settings, "uri"),
    "the signer's uri",
  );
  const route = served["signer.endpoint"] ?? served["s3.signer.endpoint"] ?? "v1/aws/s3/sign";
  const url = /^https?:/i.test(route)
    ? parseEndpoint(route, "the signer's endpoint")
    : `${base}/${route.replace(/^\//, "")}`;
  if (new URL(url).origin !== new URL(required(api.given, "uri")).origin)
    throw unsupported(
      `the catalog has its requests signed at ${new URL(url).origin}, and your token goes only to its own uri; have it vend credentials`,
    );
  return (request, region) => {
    const headers = { ...request.headers, "x-amz-content-sha256": "UNSIGNED-PAYLOAD" };
    const body = {
      method: request.method,
      region,
      uri: request.url.href,
      headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value]])),
    };
    return api.client.call("POST", url, { body, token: served.token, repeatable: true }, (reply) => {
      const signed = Object.entries(asObject(reply.headers, "the signed headers")).map(([name, values]) => [
        name.toLowerCase(),
        [values].flat().join(","),
      ]);
      const target = new URL(asString(reply.uri, "the signed uri"));
      // The request may hold rows, and an encryption key.
      if (target.origin !== request.url.origin)
        throw unsupported(`the signer sends the request to ${target.origin}, which is not the store's endpoint`);
      return {
        ...request,
        url: target,
        headers: { ...headers, ...Object.fromEntries(signed.filter(([name]) => name !== "host")) },
      };
    });
  };
}
