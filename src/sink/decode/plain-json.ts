// JSON without a schema. Types are found while parsing, at a cost per distinct shape and not per record.
import { parseJsonValue, remember } from "../../api/extension.ts";
import { jsonText } from "../model/json-text.ts";
import { commonSchema, reshape } from "../model/merge-schemas.ts";
import {
  type Datum,
  defineSchema,
  NULL_SCHEMA,
  perSchema,
  type Schema,
  type SchemaField,
  type Shape,
} from "../model/schema.ts";
import { checkDepth, type Decoder } from "./decoder.ts";
import { jsonTextOf } from "./json-encodings.ts";
import { LenientCursor } from "./lenient-cursor.ts";

const inferred = (shape: Shape): Schema => defineSchema({ ...shape, optional: true, inferred: true });
const STRING = inferred({ type: "string" });
const BOOLEAN = inferred({ type: "boolean" });
const LONG = inferred({ type: "int64" });
const DOUBLE = inferred({ type: "float64" });
const HUGE = inferred({ type: "decimal", scale: 0 });
const MIXED = inferred({ type: "json" });
const arrayOf = perSchema((element) => inferred({ type: "array", element }));
const [QUOTE, COMMA, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = [34, 44, 58, 91, 93, 123, 125];
/** Past this many the shapes are forgotten, so that keys which never repeat do not fill the memory. */
const MOST_SHAPES = 20_000;
/** Connect passes over all that follows an object, such as a NUL or a comma. We do unless data would be lost with it. */
const MORE_DATA = /[{["\p{L}\p{N}]/u;

/** A target may refuse a schema for its nested fields, and a record that has a null there must not share that fate. */
function hasFields(schema: Schema): boolean {
  return schema.type === "array" ? hasFields(schema.element) : schema.type === "struct";
}

/** The members that an object has had so far, and those that have followed them before. */
class ObjectShape {
  readonly parent: ObjectShape | undefined;
  readonly field: SchemaField | undefined;
  readonly members = new Map<string, Member>();
  likely: Member | undefined;
  schema: Schema | undefined;
  /** If a key came twice, which of the values count: the last of each key, in the place of its first. */
  kept: number[] | undefined;

  constructor(parent?: ObjectShape, field?: SchemaField) {
    this.parent = parent;
    this.field = field;
  }

  define(): Schema {
    const fields: SchemaField[] = [];
    for (let shape: ObjectShape = this; shape.field; shape = shape.parent!) fields.push(shape.field);
    const kept = [...new Map(fields.reverse().map(({ name }, at) => [name, at])).values()];
    if (kept.length < fields.length) this.kept = kept;
    this.schema = inferred({ type: "struct", fields: kept.map((at) => fields[at]!) });
    return this.schema;
  }
}

interface Member {
  readonly name: string;
  readonly quoted: string;
  readonly shapes: Map<Schema, ObjectShape>;
  /** What follows it with the type that it last had. */
  last: ObjectShape | undefined;
  /** Where the objects in its value start. */
  inner: ObjectShape | undefined;
}

export class PlainJsonDecoder implements Decoder {
  schema = NULL_SCHEMA;
  readonly #cursor = new LenientCursor();
  #root: Pick<Member, "inner"> = { inner: undefined };
  #shapes = 0;

  decode(bytes: Uint8Array): Datum {
    return this.parse(jsonTextOf(bytes));
  }

  parse(text: string): Datum {
    const cursor = this.#cursor;
    cursor.text = text;
    cursor.at = text.charCodeAt(0) === 0xfeff ? 1 : 0;
    if (this.#shapes > MOST_SHAPES) [this.#root, this.#shapes] = [{ inner: undefined }, 0];
    const value = this.#value(this.#root, 0);
    if (cursor.peek() >= 0 && (!Array.isArray(value) || MORE_DATA.test(text.slice(cursor.at)))) throw cursor.fault();
    return value;
  }

  #typed(schema: Schema, value: Datum): Datum {
    this.schema = schema;
    return value;
  }

  #value(owner: Pick<Member, "inner">, depth: number): Datum {
    const cursor = this.#cursor;
    const code = cursor.peek();
    if (code === QUOTE) return this.#typed(STRING, cursor.string());
    if (code === OPEN_OBJECT) return this.#object(owner, depth + 1);
    if (code === OPEN_ARRAY) return this.#array(owner, depth + 1);
    if (code > 57) {
      if (cursor.takeText("true")) return this.#typed(BOOLEAN, true);
      if (cursor.takeText("false")) return this.#typed(BOOLEAN, false);
      if (cursor.takeText("null")) return this.#typed(NULL_SCHEMA, null);
    }
    const value = cursor.number();
    if (typeof value === "bigint") return this.#typed(BigInt.asIntN(64, value) === value ? LONG : HUGE, value);
    return this.#typed(cursor.isWhole && typeof value === "number" ? LONG : DOUBLE, value);
  }

  #member(shape: ObjectShape): Member {
    const cursor = this.#cursor;
    cursor.peek();
    if (shape.likely && cursor.takeText(shape.likely.quoted)) return shape.likely;
    const quoted = JSON.stringify(cursor.string());
    shape.likely = remember(shape.members, quoted, () => {
      this.#shapes++;
      // Parsed again, since a slice of the record would keep all of it alive.
      return { name: JSON.parse(quoted), quoted, shapes: new Map(), last: undefined, inner: undefined };
    });
    return shape.likely;
  }

  #object(owner: Pick<Member, "inner">, depth: number): Datum {
    const cursor = this.#cursor;
    const values: Datum[] = [];
    checkDepth(depth);
    owner.inner ??= new ObjectShape();
    let shape = owner.inner;
    cursor.at++;
    if (!cursor.take(CLOSE_OBJECT)) {
      do {
        const member = this.#member(shape);
        if (!cursor.take(COLON)) throw cursor.fault();
        values.push(this.#value(member, depth));
        const [before, now] = [member.last?.field?.schema, this.schema];
        // A null, or a whole number among fractions, keeps the earlier type: else n fields could give 2^n shapes.
        const fits =
          before === now ||
          (before && now === NULL_SCHEMA && !hasFields(before)) ||
          (before === DOUBLE && now === LONG && typeof values.at(-1) === "number");
        shape = fits ? member.last! : this.#branch(shape, member);
      } while (cursor.take(COMMA));
      if (!cursor.take(CLOSE_OBJECT)) throw cursor.fault();
    }
    this.schema = shape.schema ?? shape.define();
    if (!shape.kept) return values;
    cursor.repairs++;
    return shape.kept.map((at) => values[at]);
  }

  #branch(shape: ObjectShape, member: Member): ObjectShape {
    member.last = remember(member.shapes, this.schema, () => {
      this.#shapes++;
      return new ObjectShape(shape, { name: member.name, schema: this.schema });
    });
    return member.last;
  }

  #array(owner: Pick<Member, "inner">, depth: number): Datum {
    const cursor = this.#cursor;
    const { repairs } = cursor;
    const start = cursor.at++;
    const values: Datum[] = [];
    const schemas: Schema[] = [];
    let common: Schema | undefined = NULL_SCHEMA;
    checkDepth(depth);
    if (!cursor.take(CLOSE_ARRAY)) {
      do {
        values.push(this.#value(owner, depth));
        if (common && this.schema !== schemas.at(-1))
          common = common === NULL_SCHEMA ? this.schema : commonSchema(common, this.schema);
        schemas.push(this.schema);
      } while (cursor.take(COMMA));
      if (!cursor.take(CLOSE_ARRAY)) throw cursor.fault();
    }
    if (!common && cursor.repairs === repairs) return this.#typed(MIXED, cursor.text.slice(start, cursor.at));
    if (!common) return this.#typed(MIXED, `[${values.map((value, at) => jsonText(schemas[at]!, value))}]`);
    for (let at = 0; at < values.length; at++) values[at] = reshape(values[at], schemas[at]!, common);
    return this.#typed(arrayOf(common), values);
  }
}

/** As `parseJsonValue`, for a record's text: it takes all that plain JSON may have, and its errors quote no value. */
export function parseRecordJson(text: string): unknown {
  try {
    return parseJsonValue(text);
  } catch {
    const lenient = new PlainJsonDecoder();
    const value = lenient.parse(text);
    return parseJsonValue(jsonText(lenient.schema, value));
  }
}
