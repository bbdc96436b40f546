import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { json } from "node:stream/consumers";

const contextOf = (subject) => /^:\.[^:]*:/.exec(subject)?.[0] ?? "";

/**
 * Stands in for a schema registry, of which none can be installed: enough of Confluent's API for its serializers to
 * register with. They send Protobuf as a descriptor; put `.proto` text in `texts`, by file name, to have that served.
 * With the files of a `key` and `certificate` it speaks TLS.
 */
export async function startRegistry(tls) {
  /** Each context numbers its schemas from 1. */
  const schemas = [];
  const subjects = new Map();
  const registry = { texts: new Map(), failures: 0, authorization: undefined, lastHeaders: undefined };
  const served = (entry) => {
    // A descriptor starts with its file's name.
    const bytes = entry.schemaType === "PROTOBUF" ? Buffer.from(entry.schema, "base64") : undefined;
    const text = bytes && registry.texts.get(bytes.toString("latin1", 2, 2 + bytes[1]));
    return { ...entry, schema: text ?? entry.schema };
  };
  const register = (subject, body) => {
    const peers = schemas.filter((other) => contextOf(other.subject) === contextOf(subject));
    const made = { ...body, id: peers.length + 1, guid: randomUUID(), subject };
    const entry = peers.find(({ schema }) => schema === body.schema) ?? schemas[schemas.push(made) - 1];
    const versions = subjects.get(subject) ?? [];
    if (!versions.includes(entry)) subjects.set(subject, [...versions, entry]);
    return { ...entry, subject, version: subjects.get(subject).indexOf(entry) + 1 };
  };
  /** As Confluent's does: under the subject, in any context if it names none, and else in its context alone. */
  const byId = (id, subject) => {
    const others = [...subjects.keys()].filter((name) => name === contextOf(name) + subject);
    const inContext = schemas.filter((entry) => contextOf(entry.subject) === contextOf(subject));
    return [...[subject, ...others].flatMap((name) => subjects.get(name) ?? []), ...inContext].find(
      (entry) => entry.id === id,
    );
  };
  const answer = async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    const [, pinned, path] = /^(?:\/contexts\/([^/]+))?(.*)/.exec(pathname);
    const [, kind, name, part, version] = path.split("/").map(decodeURIComponent);
    const qualified = (subject) => (pinned && !contextOf(subject) ? `:${pinned}:${subject}` : subject);
    const reply = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    registry.lastHeaders = request.headers;
    if (request.method === "POST")
      return kind === "subjects"
        ? reply(200, register(name, await json(request)))
        : reply(404, { error_code: 404, message: "" });
    if (registry.authorization && request.headers.authorization !== registry.authorization)
      return reply(401, { error_code: 401 });
    if (name === "types") return reply(200, ["AVRO", "PROTOBUF", "JSON"]);
    if (registry.failures > 0 && registry.failures--) return reply(503, { error_code: 50001 });
    const found =
      kind === "subjects"
        ? subjects.get(qualified(name))?.[version - 1]
        : (schemas.find(({ guid }) => guid === part) ??
          byId(Number(part), qualified(searchParams.get("subject") ?? "")));
    return found
      ? reply(200, { ...served(found), version: Number(version) })
      : reply(404, { error_code: 40403, message: "Schema not found" });
  };
  const server = tls
    ? https.createServer({ key: readFileSync(tls.key), cert: readFileSync(tls.certificate) }, answer)
    : http.createServer(answer);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(registry, {
    url: `${tls ? "https://localhost" : "http://127.0.0.1"}:${server.address().port}`,
    register,
    stop: () => server.close().closeAllConnections(),
  });
}
