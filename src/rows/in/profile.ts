import {
  BINARY,
  BOOLEAN,
  DATE,
  DOUBLE,
  LONG,
  type PrimitiveType,
  STRING,
  TIMESTAMP,
  TIMESTAMPTZ,
} from "../../base/data-type.ts";
import { JsonNumber } from "../../base/json.ts";
import { parseTime, parseTimestamp } from "../../base/temporal.ts";
import { Trait } from "../../columns/kernels/trait.ts";

const NUMBER = /^[+-]?(?=\.?\d)(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i;
const ISO_DATE = /^\d{4}-\d\d?-\d\d?(?:[T ]([\d:.]+) ?(.*))?$/i;
const NANOSECONDS = /\.\d{6}0*[1-9]/;
const DOUBLE_DIGITS = 15;
const [LONG_DECIMAL, WIDEST_DECIMAL] = [18, 38];
/** No table can change a decimal's scale, so an inferred one has at least so many decimals, and some to spare. */
const [LEAST_SCALE, SPARE_DIGITS] = [6, 2];
const NUMBERS = Trait.Integer | Trait.Fraction | Trait.Float;
const INTEGER_WIDTHS = [
  [Trait.BeyondByte, 1],
  [Trait.BeyondShort, 2],
  [Trait.BeyondInt, 4],
  [Trait.BeyondLong, 8],
] as const;

const significant = (digits: string): string => digits.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");

/** What the primitive values of an untyped column have in common, from which its type follows. */
export class Profile {
  traits = 0;
  /** The most digits seen before the point, and after it. */
  wholeDigits = 0;
  scale = 0;

  /** Tells whether the value is of a primitive type. */
  observe(value: unknown): boolean {
    if (typeof value === "string") this.observeString(value);
    else if (typeof value === "boolean") this.traits |= Trait.Boolean;
    else if (typeof value === "number" && !Number.isSafeInteger(value)) this.traits |= Trait.Float;
    else if (typeof value === "number" || typeof value === "bigint") this.#observeInteger(value);
    else if (value instanceof JsonNumber) this.observeNumber(value.text);
    else if (value instanceof Date) this.traits |= Trait.Zoned;
    else if (value instanceof Uint8Array) this.traits |= Trait.Binary;
    else return false;
    return true;
  }

  /** A string is text, unless it is a date or a time as ISO 8601 spells them. */
  observeString(text: string): void {
    if (this.traits & Trait.Text) return;
    const [date, clock, zone] = ISO_DATE.exec(text) ?? [];
    if (date && parseTimestamp(text) !== undefined) {
      this.traits |= zone ? Trait.Zoned : clock ? Trait.Timestamp : Trait.Date;
    } else this.traits |= /^\d\d:\d\d:/.test(text) && parseTime(text) !== undefined ? Trait.Time : Trait.Text;
    if (NANOSECONDS.test(text)) this.traits |= Trait.Nanoseconds;
  }

  /** Tells whether the text is a number. */
  observeNumber(text: string): boolean {
    const [number, whole = "", fraction = "", exponent] = NUMBER.exec(text) ?? [];
    if (!number) return false;
    const digits = significant(text);
    if (digits.length > DOUBLE_DIGITS || exponent) {
      const double = Math.abs(Number(text));
      const spellings = [double.toExponential(), double.toPrecision(Math.min(Math.max(digits.length, 1), 19))];
      const kept = spellings.some((spelling) => significant(spelling) === digits);
      this.traits |= kept && (fraction || exponent) ? Trait.PrintedDouble : Trait.BeyondDouble;
    }
    if (exponent) this.traits |= Trait.Float;
    else if (fraction) this.traits |= Trait.Fraction | (/.0$/.test(fraction) ? Trait.Padded : 0);
    else this.#observeInteger(whole.length > WIDEST_DECIMAL ? 2n ** 64n : BigInt(text.replace(".", "")));
    if (!exponent) {
      this.wholeDigits = Math.max(this.wholeDigits, whole.replace(/^0+/, "").length);
      this.scale = Math.max(this.scale, fraction.length);
    }
    return true;
  }

  #observeInteger(value: number | bigint): void {
    this.traits |= Trait.Integer;
    for (const [trait, bytes] of INTEGER_WIDTHS) {
      if (value >= 2 ** (bytes * 8 - 1) || value < -(2 ** (bytes * 8 - 1))) this.traits |= trait;
    }
    const size = value < 0 ? -value : value;
    if (size > Number.MAX_SAFE_INTEGER) this.traits |= Trait.BeyondDouble;
    if (size >= 10 ** Math.min(this.wholeDigits, DOUBLE_DIGITS)) {
      this.wholeDigits = Math.max(this.wholeDigits, String(size).length);
    }
  }

  #only(kinds: number): boolean {
    return (this.traits & Trait.Kinds & ~kinds) === 0;
  }

  #decimal(scale: number, spare = 0): PrimitiveType | undefined {
    const digits = this.wholeDigits + scale;
    const precision = digits + spare <= LONG_DECIMAL ? LONG_DECIMAL : WIDEST_DECIMAL;
    return digits <= precision ? { kind: "decimal", precision, scale } : undefined;
  }

  #roomyDecimal(): PrimitiveType | undefined {
    const wanted = Math.max(LEAST_SCALE, this.scale + SPARE_DIGITS);
    return this.#decimal(
      Math.max(this.scale, Math.min(wanted, WIDEST_DECIMAL - this.wholeDigits - SPARE_DIGITS)),
      SPARE_DIGITS,
    );
  }

  #numberType(): PrimitiveType | undefined {
    const { traits } = this;
    if (this.#only(Trait.Integer)) return traits & Trait.BeyondLong ? this.#decimal(0) : LONG;
    if (traits & Trait.BeyondDouble) return traits & Trait.Float ? undefined : this.#roomyDecimal();
    const exact = traits & (Trait.Written | Trait.Padded) && !(traits & (Trait.Float | Trait.PrintedDouble));
    return (exact && this.#roomyDecimal()) || DOUBLE;
  }

  /** The type of Iceberg's format version 2 that holds every value. That is a string if no other does. */
  get type(): PrimitiveType {
    if (this.#only(0) || this.traits & Trait.Nanoseconds) return STRING;
    if (this.#only(NUMBERS)) return this.#numberType() ?? STRING;
    if (this.#only(Trait.Boolean)) return BOOLEAN;
    if (this.#only(Trait.Binary)) return BINARY;
    if (this.#only(Trait.Time)) return { kind: "time", unit: "us" };
    if (this.#only(Trait.Date)) return DATE;
    if (this.#only(Trait.Date | Trait.Timestamp)) return TIMESTAMP;
    return this.#only(Trait.Zoned) ? TIMESTAMPTZ : STRING;
  }

  /** `type`, or a wider one of its kind if only that holds the values. */
  widen(type: PrimitiveType): PrimitiveType {
    if (type.kind === "null") return this.#only(0) ? type : this.type;
    if (type.kind === "decimal" && this.wholeDigits + type.scale > type.precision) {
      return this.#decimal(type.scale) ?? type;
    }
    if (type.kind !== "integer" || !type.signed) return type;
    const bytes = INTEGER_WIDTHS.find(([trait]) => !(this.traits & trait))?.[1] ?? 8;
    return bytes > type.bytes ? { ...type, bytes } : type;
  }
}
