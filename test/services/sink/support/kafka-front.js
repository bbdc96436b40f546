import { once } from "node:events";
import { connect, createServer } from "node:net";
import { protocolAPIsById } from "@platformatic/kafka";

/** Calls `take` with each of a socket's messages, its length included. */
function onMessages(socket, take) {
  let rest = Buffer.alloc(0);
  socket.on("data", (chunk) => {
    rest = Buffer.concat([rest, chunk]);
    while (rest.length >= 4 && rest.length >= 4 + rest.readInt32BE()) {
      const size = 4 + rest.readInt32BE();
      take(rest.subarray(0, size));
      rest = rest.subarray(size);
    }
  });
}

const integer = (value, bytes) => Buffer.from(value.toString(16).padStart(bytes * 2, "0"), "hex");

/**
 * Stands before a broker's listener, which advertises it, to make it look like another kind of broker:
 * - `newest` caps the versions offered, by the request's name or under `all`. A request above its cap ends the connection.
 * - `signIn(mechanism, bytes)`, if set, answers SASL in the broker's place, with whether to let the client in.
 */
export async function startFront(brokerPort) {
  const front = { newest: {}, signIn: undefined, seen: new Set(), sockets: new Set() };
  const capOf = (key) => front.newest[protocolAPIsById[key]] ?? front.newest.all ?? Infinity;
  const server = createServer({ noDelay: true }, (client) => {
    const broker = connect({ port: brokerPort, host: "127.0.0.1", noDelay: true });
    const offered = new Map();
    let [versionsAsked, mechanism] = [];
    for (const socket of [client, broker]) {
      front.sockets.add(socket);
      socket.on("error", () => {}).on("close", () => [client, broker].map((end) => end.destroy()));
    }
    onMessages(client, (request) => {
      const [key, version, id] = [request.readInt16BE(4), request.readInt16BE(6), request.subarray(8, 12)];
      const [name, body] = [protocolAPIsById[key], request.subarray(14 + request.readInt16BE(12))];
      const reply = (...parts) =>
        client.write(Buffer.concat([integer(Buffer.concat(parts).length + 4, 4), id, ...parts]));
      front.seen.add(`${name} ${version}`);
      if (version > offered.get(key)) return client.destroy();
      if (name === "ApiVersions") versionsAsked = id.readInt32BE();
      if (name === "SaslHandshake") {
        mechanism = body.subarray(2).toString();
        return reply(integer(0, 2), integer(0, 4));
      }
      if (name !== "SaslAuthenticate") return broker.write(request);
      // Version 1: an error code, no message, no bytes, and a session without end.
      front.signIn(mechanism, body.subarray(4)).then((isIn) => reply(integer(isIn ? 0 : 58, 2), Buffer.alloc(14)));
    });
    onMessages(broker, (reply) => {
      // Version 1 of ApiVersions lists each request's key, oldest version and newest version.
      for (let at = 14; reply.readInt32BE(4) === versionsAsked && at < 14 + 6 * reply.readInt32BE(10); at += 6) {
        const [key, oldest, newest] = [0, 2, 4].map((place) => reply.readInt16BE(at + place));
        const own = { ApiVersions: newest, SaslHandshake: 1, SaslAuthenticate: 1 }[protocolAPIsById[key]];
        offered.set(key, own ?? Math.max(oldest, Math.min(newest, capOf(key))));
        reply.writeInt16BE(offered.get(key), at + 4);
      }
      client.write(reply);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(front, {
    brokers: `127.0.0.1:${server.address().port}`,
    stop() {
      server.close();
      for (const socket of front.sockets) socket.destroy();
    },
  });
}
