import { LakeError } from "./lake-error.ts";
import { isObject } from "./shape.ts";

/** A misspelled option, such as `filter` for `where`, would otherwise give other rows than were meant. */
export function checkOptionNames(options: object, known: readonly string[]): void {
  if (!isObject(options)) throw new LakeError("invalid-argument", "the options must be an object");
  const unknown = Object.entries(options).find(([name, value]) => value !== undefined && !known.includes(name));
  if (!unknown) return;
  const choices = known.length > 0 ? `the options are ${known.join(", ")}` : "this method takes none";
  throw new LakeError("invalid-argument", `unknown option ${unknown[0]}; ${choices}`);
}
