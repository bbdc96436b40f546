import { messageOf } from "../api/extension.ts";
import { LakeError } from "../api/index.ts";
import type { Problem } from "./answers.ts";

/**
 * A failure that only the viewer has: a state has `expired`, a commit's changes are `lost` with the state before it, or an
 * id is `stale`.
 */
export class ViewerError extends Error {
  readonly code: "expired" | "lost" | "stale";

  constructor(code: ViewerError["code"], message: string) {
    super(message);
    this.code = code;
  }
}

export function problemOf(error: unknown): Problem {
  if (error instanceof ViewerError) return { message: error.message, code: error.code };
  if (!(error instanceof LakeError)) return { message: messageOf(error), code: "internal" };
  const { message, code, position } = error;
  // The last two lines draw the place for a terminal, and the page marks it in its own way.
  return { message: position === undefined ? message : message.replace(/(\n.*){2}$/, ""), code, position };
}
