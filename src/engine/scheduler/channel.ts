import { LakeError, type LakeErrorCode, messageOf } from "../../base/lake-error.ts";
import type { Port } from "../../base/platform/platform.ts";

export interface Reply {
  readonly value?: unknown;
  /** Buffers that move with the value instead of being copied. */
  readonly transfer?: object[];
}

interface Failure {
  readonly code: LakeErrorCode;
  readonly reason: string;
  readonly file?: string | undefined;
  readonly retryable?: boolean;
}

type Message = { readonly id: number } & (
  | { readonly request: unknown }
  | { readonly value: unknown }
  | { readonly failure: Failure }
);

function describe(error: unknown): Failure {
  if (!(error instanceof LakeError)) return { code: "internal", reason: messageOf(error) };
  return { code: error.code, reason: error.reason, file: error.file, retryable: error.retryable };
}

/** Calls in both directions between two threads. */
export class Channel<Outgoing, Incoming> {
  readonly #port: Port;
  readonly #waiting = new Map<number, { resolve(value: unknown): void; reject(error: LakeError): void }>();
  #calls = 0;
  #failure: LakeError | undefined;

  constructor(port: Port, serve: (request: Incoming) => Promise<Reply>) {
    this.#port = port;
    port.onMessage((data) => {
      const message = data as Message;
      const { id } = message;
      if ("request" in message) {
        serve(message.request as Incoming)
          .then(({ value, transfer = [] }) => port.post({ id, value }, transfer))
          .catch((error: unknown) => port.post({ id, failure: describe(error) }, []));
        return;
      }
      const waiting = this.#waiting.get(id);
      this.#waiting.delete(id);
      if ("failure" in message)
        waiting?.reject(new LakeError(message.failure.code, message.failure.reason, message.failure));
      else waiting?.resolve(message.value);
    });
  }

  call(request: Outgoing, transfer: object[] = []): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const id = this.#calls++;
      this.#port.post({ id, request }, transfer);
      this.#waiting.set(id, { resolve, reject });
    });
  }

  /** Fails every call, now and later. */
  fail(error: LakeError): void {
    this.#failure ??= error;
    for (const { reject } of this.#waiting.values()) reject(this.#failure);
    this.#waiting.clear();
  }
}
