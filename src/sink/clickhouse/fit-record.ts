// Lays a record's fields out under the names of a table's columns. ClickHouse keeps a `Nested` column as an array for
// each member, named like `items.sku`, and takes any array with a dot in its name for such a member.
import type { Slot } from "../model/cell.ts";
import type { SinkRecord } from "../model/record.ts";
import { type Datum, defineSchema, NULL_SCHEMA, perSchema, type Schema, type SchemaField } from "../model/schema.ts";
import { spareColumnsFor, type ValuePath } from "../model/spare-columns.ts";
import { bareTypeOf, parseType } from "./column-type.ts";
import { numberSlotOf } from "./scalar-column.ts";
import type { ServerColumn } from "./server.ts";

export type FitRecord = (record: SinkRecord) => SinkRecord;

/** A field that takes the place of a record's, and how its value is made from that one's. */
interface Part extends SchemaField {
  read(value: Datum): Datum;
}

type Items = readonly Datum[] | null | undefined;

/** No column can have these names. */
const RESERVED = ["", "_block_number", "_block_offset", "_row_exists"];

/** Replaces each top-level field for which `partsOf` gives parts. */
function replacing(partsOf: (field: SchemaField, all: readonly SchemaField[]) => Part[] | undefined): FitRecord {
  const planFor = perSchema((schema) => {
    if (schema.type !== "struct") return undefined;
    const replaced = schema.fields.map((field) => partsOf(field, schema.fields));
    if (!replaced.some(Boolean)) return undefined;
    const parts = schema.fields.flatMap((field, at) =>
      (replaced[at] ?? [{ ...field, read: (value: Datum) => value }]).map((part) => ({ ...part, at })),
    );
    return { parts, schema: defineSchema({ ...schema, fields: parts.map(({ name, schema }) => ({ name, schema })) }) };
  });
  return (record) => {
    const plan = planFor(record.valueSchema);
    if (!plan) return record;
    const value = plan.parts.map(({ at, read }) => read((record.value as Datum[])[at]));
    return { ...record, valueSchema: plan.schema, value };
  };
}

class Columns {
  readonly #types: ReadonlyMap<string, string>;
  readonly #evolves: boolean;

  constructor(columns: readonly ServerColumn[], evolves: boolean) {
    this.#types = new Map(columns.map(({ name, type }) => [name, type]));
    this.#evolves = evolves;
  }

  /** What follows `name.` in the names of columns, unless the name has a column of its own. */
  #membersOf(name: string): string[] {
    const all = this.#types.has(name) ? [] : [...this.#types.keys()];
    return all.filter((other) => other.startsWith(`${name}.`)).map((other) => other.slice(name.length + 1));
  }

  /** The members of the `Nested` column that an array of objects fills. */
  #nestedFor({ name, schema }: SchemaField): string[] {
    const isObjects = schema.type === "array" && ["struct", "null"].includes(schema.element.type);
    const isArray = (member: string): boolean => this.#types.get(`${name}.${member}`)!.startsWith("Array(");
    return isObjects ? this.#membersOf(name).filter(isArray) : [];
  }

  readonly spreadObject = ({ name, schema }: SchemaField): Part[] | undefined => {
    if (schema.type !== "struct" || this.#membersOf(name).length === 0) return undefined;
    return schema.fields.map((field, at) => ({
      name: `${name}.${field.name}`,
      schema: field.schema,
      read: (values) => (values as Items)?.[at],
    }));
  };

  /** Every member gets an item for each object, since their lengths must agree. */
  readonly spreadObjects = (field: SchemaField): Part[] | undefined => {
    const members = this.#nestedFor(field);
    if (members.length === 0) return undefined;
    const { element } = field.schema as Schema & { type: "array" };
    const given = element.type === "struct" ? element.fields : [];
    const typed = given.filter(({ schema }) => schema.type !== "null").map(({ name }) => name);
    return [...new Set([...members, ...typed])].map((member) => {
      const at = given.findIndex(({ name }) => name === member);
      return {
        name: `${field.name}.${member}`,
        schema: defineSchema({ type: "array", element: given[at]?.schema ?? NULL_SCHEMA, optional: true }),
        read: (items) => (items as Items)?.map((item) => (item as Items)?.[at] ?? undefined),
      };
    });
  };

  /** A field whose own name cannot be a column's gets `_` in place of its dots, or after it. */
  readonly rename = (field: SchemaField, all: readonly SchemaField[]): Part[] | undefined => {
    const { name, schema } = field;
    if (this.#types.has(name) || this.#nestedFor(field).length > 0) return undefined;
    const isArray = schema.type === "array" || bareTypeOf(schema, name, true)?.startsWith("Array(");
    let other = isArray && name.includes(".") ? name.replaceAll(".", "_") : undefined;
    if (RESERVED.includes(name) || this.#membersOf(name).length > 0) other ??= `${name}_`;
    if (other === undefined) return undefined;
    while (all.some((taken) => taken.name === other)) other += "_";
    return this.#evolves || this.#types.has(other) ? [{ name: other, schema, read: (value) => value }] : undefined;
  };

  readonly numberSlotAt = (path: ValuePath): Slot | undefined => {
    const names = path.filter((step) => step !== null);
    const depth = path.length - names.length;
    // A whole array cannot leave a `Nested` column. One member of an object in it can.
    if (depth > 0 && names.length === 1 && names[0]!.includes(".")) return undefined;
    let type = parseType(this.#types.get(names.join(".")) ?? "");
    for (let level = 0; level < depth; level++) type = parseType(type.name === "Array" ? type.args[0]! : "");
    return type.name === "Nullable" ? numberSlotOf(parseType(type.args[0]!)) : undefined;
  };
}

/** For one state of a table's columns. A record that needs no change is given back as it is. */
export function fitterFor(given: readonly ServerColumn[], evolves: boolean): FitRecord {
  const columns = new Columns(given, evolves);
  const steps = [
    replacing(columns.spreadObject),
    replacing(columns.rename),
    ...(evolves ? [spareColumnsFor(columns.numberSlotAt)] : []),
    replacing(columns.spreadObjects),
  ];
  return (record) => {
    let fitted = record;
    for (const step of steps) fitted = step(fitted);
    return fitted;
  };
}
