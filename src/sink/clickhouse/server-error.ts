// What ClickHouse's errors mean for the sink.

import { messageOf } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { ValueError } from "../model/record.ts";

/** Those that ClickHouse's own connector retries. */
const RETRIED = [3, 107, 159, 164, 202, 203, 209, 210, 241, 242, 252, 285, 319, 425, 999];
/** Of those, the ones that may come after the rows were stored: timeouts, and faults of the network or of Keeper. */
const LATE = [3, 159, 209, 210, 319, 999];
const REFUSED = [192, 193, 194, 497, 516];
/** Codes by which ClickHouse refuses a block for a value in it, before it stores any of the block. */
const BAD_VALUE = [6, 25, 26, 27, 38, 41, 53, 69, 70, 72, 117, 153, 190, 349, 376, 395, 407, 467, 469, 675, 676, 691];
/** Errors about tables, columns, formats and settings. Any other error of an insert may quote a row. */
const VALUE_FREE = [...RETRIED, ...REFUSED, 1, 16, 47, 48, 60, 73, 81, 115, 452];
const UNUSABLE = /CERT|^ERR_(INVALID|TLS|SSL)|^UNABLE_TO_VERIFY|^EPROTO/;
/** The request did not reach a server that could act on it. */
const NOT_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN) |Service (Temporarily )?Unavailable|Too Many Requests/i;

/** The parts of an error's text that only name things. */
function namesIn(said: string): string {
  const name = [...said.matchAll(/\(([A-Z_]{4,})\)(?= \(version|\s*$)/g)].at(-1)?.[1];
  const places = [/^Constraint `[^`]*`/, /while pushing to view [\w.`]+/].map((place) => place.exec(said)?.[0]);
  return [name ?? "a value was refused", ...places].filter(Boolean).join(", ");
}

export class ServerError extends ValueError {
  readonly serverCode: number;
  /** Whether the table may have an insert's rows all the same. A view fails after the table has taken them. */
  readonly isLate: boolean;
  readonly isBadValue: boolean;
  readonly hasTooManyPartitions: boolean;

  constructor(serverCode: number, said: string, isInsert: boolean) {
    const [text, isFromView] = [said.trim().slice(0, 600), /pushing to view/.test(said)];
    const shown = isInsert && !VALUE_FREE.includes(serverCode) ? namesIn(said) : text;
    const hasTooManyPartitions = said.includes("max_partitions_per_insert_block") && serverCode === 252;
    super(
      REFUSED.includes(serverCode) ? "unauthorized" : "io",
      `ClickHouse answered with code ${serverCode}: ${shown}`,
      text,
      { retryable: RETRIED.includes(serverCode) && !hasTooManyPartitions },
    );
    this.serverCode = serverCode;
    this.isLate = isFromView || LATE.includes(serverCode);
    this.isBadValue = !isFromView && BAD_VALUE.includes(serverCode);
    this.hasTooManyPartitions = !isFromView && hasTooManyPartitions;
  }
}

/** A request that got no answer from ClickHouse itself. */
class RequestError extends LakeError {
  readonly isLate: boolean;

  constructor(code: string, said: string) {
    super("io", `the request to ClickHouse failed (${said.slice(0, 300) || code})`, {
      retryable: !UNUSABLE.test(code),
    });
    this.isLate = !NOT_SENT.test(`${code} ${said}`);
  }
}

/** An insert that may have been stored, in a table that would store it again. */
export class InsertInDoubt extends LakeError {
  readonly table: string;

  constructor(table: string, cause: unknown) {
    super("io", messageOf(cause));
    this.table = table;
  }
}

/** Whether an insert that failed with this error may have been stored. */
export function mayHaveLanded(error: unknown): boolean {
  return (error instanceof ServerError || error instanceof RequestError) && error.isLate;
}

/** Throws an error of either client as one of ours. */
export function translate(error: unknown, isInsert = false): never {
  const { code, type } = error as { code?: unknown; type?: unknown };
  // The HTTP client takes the code and its name out of the text.
  const said = messageOf(error) + (typeof type === "string" ? ` (${type})` : "");
  if (/^\d+$/.test(String(code)) && type) throw new ServerError(Number(code), said, isInsert);
  const [, number = /^\d+$/.exec(String(code))?.[0], rest = said] =
    /Code: (\d+)\. (?:DB::Exception: )?(.*)/s.exec(said) ?? [];
  throw number ? new ServerError(Number(number), rest, isInsert) : new RequestError(String(code), said);
}
