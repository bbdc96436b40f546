// What stands in front of a hosted Temporal: TLS, and a check of the API key.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createSecureServer } from "node:http2";

const UNAUTHENTICATED = 16;

export async function startGate({ address }, { key, cert }, apiKey) {
  const upstream = connect(`http://${address}`);
  const server = createSecureServer({ key: readFileSync(key), cert: readFileSync(cert) });
  const sessions = [upstream];
  server.on("session", (session) => sessions.push(session));
  server.on("stream", (stream, { authorization, ...headers }) => {
    stream.on("error", () => {});
    if (authorization !== `Bearer ${apiKey}`) {
      const refusal = { "grpc-status": UNAUTHENTICATED, "grpc-message": "unknown key" };
      return stream.respond({ "content-type": "application/grpc", ...refusal }, { endStream: true });
    }
    const call = upstream.request({ ...headers, ":scheme": "http" }).on("error", () => stream.close());
    stream.on("close", () => call.close()).pipe(call);
    call.on("response", (head) => {
      if (stream.closed) return;
      const isWhole = "grpc-status" in head;
      stream.respond(head, { endStream: isWhole, waitForTrailers: !isWhole });
      if (isWhole) return;
      let trailers = {};
      call.on("trailers", (given) => (trailers = given)).pipe(stream);
      stream.on("wantTrailers", () => stream.sendTrailers(trailers));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    address: `127.0.0.1:${server.address().port}`,
    stop() {
      for (const session of sessions) session.destroy();
      server.close();
    },
  };
}
