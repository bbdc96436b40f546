import { LakeError } from "../../base/lake-error.ts";
import { type HttpRequest, type HttpResponse, isTransient } from "./message.ts";

const SECRET_NAME = /auth|token|sig|secret|key|credential|cookie/i;
const SHORTEST_SECRET = 6;
const DETAIL_CHARACTERS = 400;

/** Makes a server's or a client's words safe to show: one short line, without any credential of the request. */
export function redact(text: string, { url, headers = {} }: HttpRequest): string {
  const secrets = [...Object.entries(headers), ...url.searchParams]
    .filter(([name]) => SECRET_NAME.test(name))
    .flatMap(([, value]) => [value, encodeURIComponent(value), value.slice(value.indexOf(" ") + 1)])
    .filter((secret) => secret.length >= SHORTEST_SECRET);
  const line = secrets.reduce((rest, secret) => rest.replaceAll(secret, "***"), text).replace(/[\p{Cc}\s]+/gu, " ");
  return line.trim().slice(0, DETAIL_CHARACTERS);
}

/** The error for an unwelcome reply. `detail` is what the server said, and `remedy` what to do if access was denied. */
export function httpError(
  { request, status }: HttpResponse,
  { detail, file, remedy }: { detail?: string | undefined; file?: string | undefined; remedy?: string | undefined },
): LakeError {
  const answer = `${request.url.host} answered ${status}${detail ? ` (${redact(detail, request)})` : ""}`;
  if (status === 401 || status === 403)
    return new LakeError("unauthorized", `access is denied: ${answer}${remedy ? `; ${remedy}` : ""}`, { file });
  return new LakeError(status === 404 ? "not-found" : "io", answer, { file, retryable: isTransient(status) });
}
