import { once } from "node:events";
import { connect } from "node:net";
import type { Platform } from "./platform.ts";

export const connectSocket: Platform["connect"] = async (host, port, silence) => {
  const socket = connect({ host, port, timeout: silence, noDelay: true });
  socket.on("timeout", () => socket.destroy(new Error(`nothing came for ${silence / 1000} s`)));
  await once(socket, "connect");
  // An error that comes between two reads is thrown by the next.
  const chunks = socket.on("error", () => {})[Symbol.asyncIterator]();
  return {
    write: (bytes) => void socket.write(bytes),
    read: async () => (await chunks.next()).value ?? Promise.reject(new Error("the server closed the connection")),
    close: () => void socket.destroy(),
  };
};
