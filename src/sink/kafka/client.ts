// The part of @platformatic/kafka that the sink uses: its connections, with TLS and SASL, and its requests. Its
// consumer cannot seek, and makes several BigInts and copies for each record, so the group and the fetch loop are ours.

import { messageOf } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";

export * as kafka from "@platformatic/kafka";

interface ClientError {
  readonly apiId?: string;
  readonly code?: string;
  readonly canRetry?: boolean;
  readonly cause?: unknown;
  readonly errors?: readonly unknown[];
  readonly response?: unknown;
}

function causesOf(error: unknown): ClientError[] {
  if (typeof error !== "object" || error === null) return [];
  const { cause, errors = [] } = error as ClientError;
  return [error, ...[cause, ...errors].flatMap(causesOf)];
}

/** Before a batch's own error, the client lists one of no particular kind for each record at fault. */
function answerAmong(causes: readonly ClientError[]): ClientError | undefined {
  const answers = causes.filter(({ apiId }) => apiId);
  return answers.find(({ apiId }) => apiId !== "UNKNOWN_SERVER_ERROR") ?? answers[0];
}

/** Kafka's name for the error, such as `UNKNOWN_MEMBER_ID`, if a broker gave it. */
export function kafkaErrorId(error: unknown): string | undefined {
  return answerAmong(causesOf(error))?.apiId;
}

/** The client throws if any part of a reply has an error. This gives the reply all the same. */
export function replyDespiteErrors<Reply>(call: Promise<Reply>): Promise<Reply> {
  return call.catch((error: ClientError) => (error.response as Reply | undefined) ?? Promise.reject(error));
}

const REFUSED = /AUTHORIZATION_FAILED|AUTHENTICATION|UNSUPPORTED_SASL|ILLEGAL_SASL/;
const UNUSABLE = /CERT|^ERR_(INVALID|TLS|SSL|OSSL)|^UNABLE_TO_VERIFY|^PLT_KFK_USER/;

export function kafkaError(doing: string, error: unknown): LakeError {
  const causes = causesOf(error);
  const own = causes.find((cause) => cause instanceof LakeError);
  if (own) return own;
  const answer = answerAmong(causes);
  const isRefused = causes.some(({ apiId, code }) => REFUSED.test(`${apiId} ${code}`));
  const isUnusable = causes.some(({ code }) => UNUSABLE.test(String(code)));
  const said = answer
    ? `${answer.apiId}: ${messageOf(answer)}`
    : [...new Set(causes.filter(({ errors }) => !errors).map(messageOf))].slice(0, 4).join(" ");
  return new LakeError(isRefused ? "unauthorized" : "io", `${doing} failed (${said.trim() || messageOf(error)})`, {
    cause: answer && { apiId: answer.apiId },
    retryable: !isRefused && !isUnusable && answer?.canRetry !== false,
  });
}
