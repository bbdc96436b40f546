import { toHex } from "../../base/bytes.ts";
import { type DataType, typeName } from "../../base/data-type.ts";
import { type FieldPath, leafOf, pathName } from "../../base/field.ts";
import { JsonNumber } from "../../base/json.ts";
import { LakeError } from "../../base/lake-error.ts";

const SHOWN_CHARACTERS = 60;

/** Input that the table cannot take, on its way up to the code that knows where it came from. */
export class Misfit extends Error {
  /** The slot at fault. Each list that the error passes through turns it into a slot of its own. */
  index: number;

  constructor(path: readonly { readonly name: string }[], reason: string, index = 0) {
    super(path.length > 0 ? `column ${pathName(path)} ${reason}` : reason);
    this.index = index;
  }
}

/** A row of a batch that cannot be written. */
export class BadRow extends LakeError {
  readonly fault: string;
  readonly row: number;

  constructor(fault: string, row: number, message = `a row ${fault}`) {
    super("invalid-input", message);
    this.fault = fault;
    this.row = row;
  }
}

/** Runs `work`, and gives a misfit the place that `locate` names for its slot. */
export function locating<T>(locate: (index: number) => string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof Misfit
      ? new BadRow(error.message, error.index, `${locate(error.index)}: ${error.message}`)
      : error;
  }
}

/** A value for a message: short, and with no control characters. */
export function showValue(value: unknown): string {
  const cut = (text: string): string => (text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text);
  if (typeof value === "string") return JSON.stringify(cut(value));
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null || value instanceof JsonNumber) return cut(String(value));
  if (value instanceof Uint8Array) return `X'${cut(toHex(value.subarray(0, SHOWN_CHARACTERS)))}'`;
  if (value instanceof Date) return Number.isNaN(value.getTime()) ? "an invalid Date" : value.toISOString();
  if (Array.isArray(value)) return "a list";
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  return kind === "Object" ? "an object" : `a ${kind}`;
}

export function cannotHold(path: FieldPath, shown: string, index = 0): Misfit {
  return new Misfit(path, `is of type ${typeName(leafOf(path).type)}, which cannot hold ${shown}`, index);
}

export function wrongType(path: FieldPath, found: DataType, index: number): Misfit {
  return cannotHold(path, `a value of type ${typeName(found)}`, index);
}

export function nullInRequired(path: FieldPath, index = 0): Misfit {
  return new Misfit(path, "is required, but is null or missing here", index);
}

/** How a message names an option, for users of the library and of the command alike. */
export function optionName(name: string): string {
  return `\`${name}\` (--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)})`;
}
