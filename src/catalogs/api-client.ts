import { decodeUtf8, encodeUtf8 } from "../base/bytes.ts";
import { parseJson, stringifyJson } from "../base/json.ts";
import { corrupt, decodingFile, inFile, LakeError, type LakeErrorCode } from "../base/lake-error.ts";
import { LIMITS } from "../base/limits.ts";
import { isObject, own, type Properties } from "../base/shape.ts";
import { httpError } from "../storage/http/http-error.ts";
import { formatQuery, type HttpRequest, type HttpResponse, isOk } from "../storage/http/message.ts";
import { type SendOptions, send } from "../storage/http/send.ts";
import { Settings } from "../storage/settings.ts";
import type { CatalogSettings } from "./settings.ts";

const SECRET_KEY = /(secret|secret-access-key|password|credential|token)$/;
const CODES: Readonly<Record<number, LakeErrorCode>> = {
  400: "invalid-input",
  405: "unsupported",
  406: "unsupported",
  409: "conflict",
  419: "unauthorized",
  422: "invalid-input",
  501: "unsupported",
};

/** How requests get their credentials. */
export interface Authorizer {
  /** `token` stands in for the catalog's own. `renew` drops what was used, where other credentials might be had. */
  sign(request: HttpRequest, token?: string): Promise<{ request: HttpRequest; renew?: (() => void) | undefined }>;
}

export interface CallOptions {
  readonly query?: Readonly<Record<string, string | undefined>> | undefined;
  /** Sent as JSON, unless it is a form. */
  readonly body?: Properties | URLSearchParams | undefined;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** One that the catalog gave for a table. It is dropped if it is turned down. */
  readonly token?: string | undefined;
  /** For a POST that changes nothing. Any other is never sent again once it may have been applied. */
  readonly repeatable?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** The parser's own message would quote the reply, which may hold a credential. */
function objectIn(body: Uint8Array): Properties | undefined {
  try {
    const json = body.length === 0 ? {} : parseJson(body, "the reply");
    return isObject(json) ? json : undefined;
  } catch {
    return undefined;
  }
}

/** Iceberg, OAuth2, Unity and AWS each have their own shape of error. */
function detailOf({ body, headers }: HttpResponse): string {
  const json = objectIn(body);
  if (!json) return body[0] === "<".charCodeAt(0) ? "" : decodeUtf8(body);
  const { error, error_description, error_code, __type, message, Message } = json;
  const parts = [
    own(error, "type"),
    own(error, "message"),
    error,
    error_description,
    error_code,
    __type,
    message,
    Message,
  ];
  return [headers["x-amzn-errortype"], ...parts].filter((part) => typeof part === "string").join(": ");
}

/** Calls a JSON service. No error of it holds a credential, even one that the server has echoed. */
export class ApiClient {
  readonly #authorizer: Authorizer;
  readonly #secrets: readonly string[];
  readonly #patience: SendOptions;

  constructor(settings: CatalogSettings, authorizer: Authorizer) {
    this.#authorizer = authorizer;
    this.#patience = new Settings(settings).patience;
    this.#secrets = Object.entries(settings)
      .filter(([key]) => SECRET_KEY.test(key))
      .map(([key, value]) => (key === "credential" ? value.slice(value.indexOf(":") + 1) : value))
      .flatMap((secret) => [secret, String(new URLSearchParams({ "": secret })).slice(1)])
      .filter(Boolean);
  }

  /** A change that may have been applied throws `commit-unknown`, and a 409 `conflict`. */
  async call<T>(method: string, file: string, options: CallOptions, read: (reply: Properties) => T): Promise<T> {
    const once = method !== "GET" && !options.repeatable;
    const response = await this.#send(method, file, options, once).catch((error: unknown) => {
      throw error instanceof LakeError ? inFile(error, file) : error;
    });
    if (!isOk(response)) throw this.#errorOf(response, file, once);
    try {
      const reply = objectIn(response.body);
      if (!reply) throw corrupt("the reply is not a JSON object; check the catalog's uri", file);
      return decodingFile(file, () => read(reply));
    } catch (cause) {
      if (!once) throw cause;
      const reason = `the change was accepted, but ${(cause as LakeError).reason}`;
      throw new LakeError("commit-unknown", reason, { file, cause });
    }
  }

  #send(method: string, url: string, { query = {}, body, headers, token, signal }: CallOptions, once: boolean) {
    const isForm = body instanceof URLSearchParams;
    const type = isForm ? "application/x-www-form-urlencoded" : "application/json";
    const request = {
      method,
      url: new URL(url + formatQuery(query)),
      headers: { accept: "application/json", ...(body && { "content-type": type }), ...headers },
      body: body && encodeUtf8(isForm ? String(body) : stringifyJson(body)),
    };
    let renew: (() => void) | undefined;
    let isRenewed = false;
    return send(request, {
      ...this.#patience,
      signal,
      once,
      maxBytes: LIMITS.metadataBytes,
      authorize: async (unsigned) => {
        const signed = await this.#authorizer.sign(unsigned, token);
        ({ renew } = signed);
        return signed.request;
      },
      retryIf: (response) => {
        // AWS answers with 400 where others have 429 and 401.
        const detail = response.status === 400 ? detailOf(response) : "";
        if (/ThrottlingException/.test(detail)) return true;
        const status = /ExpiredTokenException/.test(detail) ? 401 : response.status;
        if (![401, 403, 419].includes(status)) return false;
        if (token) {
          token = undefined;
          return true;
        }
        if (!renew || isRenewed) return false;
        renew();
        isRenewed = true;
        return true;
      },
    });
  }

  #errorOf(response: HttpResponse, file: string, once: boolean): LakeError {
    const { status } = response;
    const detail = this.#secrets.reduce((text, secret) => text.replaceAll(secret, "***"), detailOf(response));
    const { code, reason, retryable } = httpError(response, {
      detail,
      remedy: "check the catalog's credentials and your rights",
    });
    if (once && (status >= 500 || status === 408))
      return new LakeError("commit-unknown", `${reason}, and the change may have been applied`, { file });
    return new LakeError(CODES[status] ?? code, reason, { file, retryable: retryable || status === 409 });
  }
}
