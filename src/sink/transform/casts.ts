// Cast, MaskField and TimestampConverter. Unlike Java's, a cast that would change a number makes its record bad.
import {
  floorDivide,
  integerRange,
  NANOS_PER_DAY,
  NANOS_PER_UNIT,
  parseTimestamp,
  type TimeUnit,
} from "../../api/extension.ts";
import { converterOf, type Slot } from "../model/cell.ts";
import { parseDatePattern } from "../model/date-pattern.ts";
import { plainText } from "../model/json-text.ts";
import { badRecord, badValue } from "../model/record.ts";
import { type Datum, defineSchema, type Integer, type Schema, type Shape, toInteger } from "../model/schema.ts";
import { javaText } from "./java-text.ts";
import {
  asStruct,
  type CreateTransform,
  keepNulls,
  type Rewrite,
  requiredList,
  rewriting,
  type Side,
  type Transform,
} from "./transform.ts";

const CAST_TYPES = ["int8", "int16", "int32", "int64", "float32", "float64", "boolean", "string"] as const;
const UNIX_UNITS = { seconds: 10n ** 9n, milliseconds: 10n ** 6n, microseconds: 1000n, nanoseconds: 1n };
const TEXT = defineSchema({ type: "string" });
const MOST_DECIMAL = 10n ** 76n;

type CastType = (typeof CAST_TYPES)[number];
type Change = (schema: Schema) => Rewrite;

/** `convert` gives `undefined` for a value that cannot be converted. */
function converting(schema: Schema, shape: Shape, convert: (value: NonNullable<Datum>) => Datum): Rewrite {
  return {
    schema: defineSchema({ ...shape, optional: schema.optional }),
    map(value: Datum) {
      if (value === null || value === undefined) return value;
      const converted = convert(value);
      if (converted === undefined)
        throw badValue(`the record's ${schema.type} cannot be converted to ${shape.type}`, plainText(schema, value));
      return converted;
    },
  };
}

/** The change under the empty name is for the whole key or value. */
function changing(side: Side, user: string, changes: ReadonlyMap<string, Change>): Transform {
  return rewriting(side, (schema) => {
    if (changes.has("")) return changes.get("")!(schema);
    const whole = asStruct(schema, user);
    const rewrites = whole.fields.map((field) => changes.get(field.name)?.(field.schema));
    const fields = whole.fields.map((field, at) => ({ name: field.name, schema: (rewrites[at] ?? field).schema }));
    return {
      schema: defineSchema({ ...whole, fields }),
      map: (values: readonly Datum[], record) =>
        rewrites.map((rewrite, at) => (rewrite ? rewrite.map(values[at] as never, record) : values[at])),
    };
  });
}

function slotOf(type: Exclude<CastType, "string" | "boolean">): Slot {
  const bytes = Number(type.replace(/\D+/, "")) / 8;
  const [least, greatest] = integerRange(bytes, true);
  return type.startsWith("float") ? { kind: "float", bytes } : { kind: "number", scale: 0, least, greatest };
}

/** Java takes any other text, and any fraction below 1, for false. */
function truthOf(schema: Schema, value: NonNullable<Datum>): boolean | undefined {
  const text = plainText(schema, value).toLowerCase();
  return /^(true|false|-?\d+)$/.test(text) && (schema.type !== "string" || /^([01]|true|false)$/.test(text))
    ? text !== "false" && text !== "0"
    : undefined;
}

function castTo(type: CastType): Change {
  return (schema) => {
    if (type === "string") return converting(schema, { type }, (value) => javaText(schema, value));
    if (type === "boolean") return converting(schema, { type }, (value) => truthOf(schema, value));
    // A cast to a float asks for the nearest one.
    const isRounded = type.startsWith("float") && /^(int|float|decimal|boolean)/.test(schema.type);
    const round = type === "float32" ? Math.fround : Number;
    const nearest = (value: NonNullable<Datum>): number =>
      round(Number(schema.type === "decimal" ? plainText(schema, value) : value));
    return converting(schema, { type }, isRounded ? nearest : converterOf(schema, slotOf(type)));
  };
}

export const cast: CreateTransform = (config, side) => {
  config.required("spec");
  keepNulls(config);
  const changes = config.list("spec").map((item): [string, Change] => {
    const cut = item.lastIndexOf(":");
    const type = CAST_TYPES.find(
      (name) =>
        name ===
        item
          .slice(cut + 1)
          .trim()
          .toLowerCase(),
    );
    return [
      item.slice(0, Math.max(cut, 0)).trim(),
      castTo(type ?? config.fail("spec", `may cast only to ${CAST_TYPES.join(", ")}`)),
    ];
  });
  return changing(side, "Cast", new Map(changes));
};

/** `undefined` for what Connect cannot mask either. An object of plain JSON is a map to it. */
function emptyValueOf(schema: Schema): Datum {
  if (schema.type === "array" || schema.type === "map") return [];
  if (schema.type === "struct") return schema.inferred ? schema.fields.map(() => undefined) : undefined;
  if (schema.type === "bytes" || schema.type === "union") return undefined;
  return { boolean: false, string: "", json: schema.inferred ? "[]" : "{}" }[schema.type as string] ?? 0;
}

function replacementOf(schema: Schema, text: string): Datum {
  if (schema.type === "string") return text;
  if (schema.type === "decimal")
    return converterOf(TEXT, { kind: "number", scale: schema.scale, least: -MOST_DECIMAL, greatest: MOST_DECIMAL })(
      text,
    );
  return /^(int|float)/.test(schema.type) ? converterOf(TEXT, slotOf(schema.type as "int8"))(text) : undefined;
}

export const maskField: CreateTransform = (config, side) => {
  const replacement = config.string("replacement");
  keepNulls(config);
  const mask: Change = (schema) => {
    const masked = replacement === undefined ? emptyValueOf(schema) : replacementOf(schema, replacement);
    return {
      // A name would promise that the text spells a UUID or a time.
      schema: schema.type === "string" ? defineSchema({ ...schema, name: undefined }) : schema,
      map(value: Datum) {
        if (value === null || value === undefined) return value;
        if (masked === undefined) throw badRecord(`MaskField cannot mask a value of type ${schema.type} that way`);
        return masked;
      },
    };
  };
  return changing(side, "MaskField", new Map(requiredList(config, "fields").map((name) => [name, mask])));
};

export const timestampConverter: CreateTransform = (config, side) => {
  const target = config.choice("target.type", ["string", "unix", "Date", "Time", "Timestamp"]);
  const perUnix =
    UNIX_UNITS[config.choice("unix.precision", Object.keys(UNIX_UNITS) as (keyof typeof UNIX_UNITS)[], "milliseconds")];
  const format = target === "string" ? config.required("format") : config.string("format");
  const pattern =
    format === undefined
      ? undefined
      : (parseDatePattern(format) ?? config.fail("format", "has a letter that is not supported"));
  keepNulls(config);
  const nanosOf = (schema: Schema, value: NonNullable<Datum>): bigint | undefined => {
    if (schema.type === "string")
      return parseTimestamp((pattern ? pattern.toIso(value as string) : (value as string)) ?? "");
    if (typeof value !== "bigint" && !Number.isSafeInteger(value)) return undefined;
    if (schema.type === "decimal") return undefined;
    return (
      BigInt(value as Integer) *
      ("unit" in schema ? NANOS_PER_UNIT[schema.unit] : schema.type === "date" ? NANOS_PER_DAY : perUnix)
    );
  };
  const change: Change = (schema) => {
    // Connect's types end at milliseconds. A finer source keeps its digits here.
    const unit: TimeUnit = "unit" in schema ? schema.unit : perUnix === 1n ? "ns" : perUnix === 1000n ? "us" : "ms";
    const count = (nanos: bigint, tick: bigint): Integer => toInteger(floorDivide(nanos, tick));
    const targets: Record<typeof target, [Shape, (nanos: bigint) => Datum]> = {
      string: [{ type: "string" }, (nanos) => pattern!.format(nanos)],
      unix: [{ type: "int64" }, (nanos) => count(nanos, perUnix)],
      Date: [{ type: "date" }, (nanos) => count(nanos, NANOS_PER_DAY)],
      Time: [
        { type: "time", unit },
        (nanos) => count(nanos - floorDivide(nanos, NANOS_PER_DAY) * NANOS_PER_DAY, NANOS_PER_UNIT[unit]),
      ],
      Timestamp: [{ type: "timestamp", unit, utc: true }, (nanos) => count(nanos, NANOS_PER_UNIT[unit])],
    };
    const [shape, make] = targets[target];
    return converting(schema, shape, (value) => {
      const nanos = nanosOf(schema, value);
      return nanos === undefined ? undefined : make(nanos);
    });
  };
  return changing(side, "TimestampConverter", new Map([[config.string("field", ""), change]]));
};
