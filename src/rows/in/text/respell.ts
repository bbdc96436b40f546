import type { PrimitiveType } from "../../../base/data-type.ts";
import { type FieldPath, leafOf } from "../../../base/field.ts";
import { isNumeric } from "../exact-scalar.ts";
import { Misfit, showValue } from "../misfit.ts";
import type { Respell } from "../value-adder.ts";
import { type DateOrder, spellClock, spellDate } from "./spell-date.ts";
import { type DecimalMark, spellNumber } from "./spell-number.ts";

/** How the values of a column are written. What is absent is taken from each value, if that shows it. */
export interface Spelling {
  readonly decimal?: DecimalMark | undefined;
  /** There is no `decimal`, and yet 1.234 may be a thousand, since other numbers have a decimal comma. */
  readonly doubtsPoint?: boolean | undefined;
  readonly dateOrder?: DateOrder | undefined;
  /** The column was made a number from a sample, so a leading zero, or 12E3 among whole numbers, is news. */
  readonly refusesCodes?: boolean | undefined;
}

/** What programs write for a missing value. In a column of text they are text. */
export const NULL_WORD = /^(null|na|n\/a|#n\/a|<na>|none|nat|\\n)$/i;
export const LEADING_ZERO = /^[+-]?0\d/;
/** With neither a point nor a sign, this is more often a part number or a hash than a measurement. */
export const BARE_EXPONENT = /^\d+e\d+$/i;
const TRUE = /^(t|y|yes|1)$/i;
const FALSE = /^(f|n|no|0)$/i;

export function ambiguous(path: readonly { readonly name: string }[], text: string, doubt: string): Misfit {
  return new Misfit(path, `holds ${showValue(text)}, which could mean ${doubt}`);
}

/** Without the spaces around it, and with ASCII for the full-width forms of its characters. */
export function tidy(text: string): string {
  return text.trim().replace(/[\uff01-\uff5e]/g, (wide) => wide.normalize("NFKC"));
}

export function respeller({ decimal, dateOrder, refusesCodes }: Spelling): Respell {
  return (written: string, path: FieldPath) => {
    const type = leafOf(path).type as PrimitiveType;
    if (type.kind === "string") return written;
    const text = tidy(written);
    if (type.kind === "boolean") return TRUE.test(text) ? "true" : FALSE.test(text) ? "false" : text;
    if (type.kind === "time") return spellClock(text);
    const isDate = type.kind === "date" || type.kind === "timestamp";
    if (!isDate && !isNumeric(type)) return text;
    if (!isDate && refusesCodes && LEADING_ZERO.test(text))
      throw new Misfit(path, `holds numbers at first, but ${showValue(text)} would lose its zeros; give a schema`);
    if (type.kind === "integer" && refusesCodes && BARE_EXPONENT.test(text))
      throw new Misfit(path, `holds whole numbers at first, but ${showValue(text)} may be a code; give a schema`);
    const spelled = isDate ? spellDate(text, dateOrder) : spellNumber(text, decimal);
    if (spelled?.doubt) throw ambiguous(path, written, spelled.doubt);
    // A point that is not the decimal mark must not be taken for it.
    return spelled?.text ?? (decimal === "," ? text.replaceAll(".", "·") : text);
  };
}
