import {
  type Batch,
  ColumnBuilder,
  type DataType,
  encodeUtf8,
  type Field,
  familyOf,
  isNested,
  widthOf,
} from "../../api/extension.ts";
import type { Stored } from "./row-converter.ts";

type Add = (value: Stored) => void;

const LONGEST_ASCII_COPY = 200;

function presentAdder(type: DataType, builder: ColumnBuilder): (value: never) => void {
  if (isNested(type)) {
    const adders = type.children.map((child, at) => adderOf(child.type, builder.children[at]!));
    const addMembers = (members: readonly Stored[]): void => adders.forEach((add, at) => void add(members[at]));
    return (items: readonly Stored[]) => {
      if (type.kind === "struct") addMembers(items);
      else for (const item of items) (type.kind === "list" ? adders[0]! : (addMembers as Add))(item);
      builder.addNested();
    };
  }
  if (type.kind === "string") {
    return (value: string | Uint8Array) => {
      if (typeof value !== "string") builder.addScalar(value);
      else if (value.length > LONGEST_ASCII_COPY || !builder.addAscii(value)) builder.addScalar(encodeUtf8(value));
    };
  }
  if (familyOf(type) !== "integer" || type.kind === "boolean") return (value) => builder.addScalar(value);
  if (![4, 8].includes(widthOf(type))) return (value) => builder.addScalar(BigInt(value));
  return (value: number | bigint) => (typeof value === "number" ? builder.addInteger(value) : builder.addScalar(value));
}

function adderOf(type: DataType, builder: ColumnBuilder): Add {
  const add = presentAdder(type, builder);
  return (value) => (value === null || value === undefined ? builder.addNull() : add(value as never));
}

/** Rows that have been checked, on their way into columns. */
export class BatchBuilder {
  rows = 0;
  readonly #builders: readonly ColumnBuilder[];
  readonly #adders: readonly Add[];

  constructor(fields: readonly Field[]) {
    this.#builders = fields.map(({ type, nullable }) => new ColumnBuilder(type, nullable));
    this.#adders = fields.map(({ type }, at) => adderOf(type, this.#builders[at]!));
  }

  get bytes(): number {
    return this.#builders.reduce((size, builder) => size + builder.size, 0);
  }

  add(row: readonly Stored[]): void {
    const adders = this.#adders;
    for (let at = 0; at < adders.length; at++) adders[at]!(row[at]);
    this.rows++;
  }

  finish(): Batch {
    return { rows: this.rows, columns: this.#builders.map((builder) => builder.finish()) };
  }
}

export function batchOf(fields: readonly Field[], rows: readonly (readonly Stored[])[]): Batch {
  const builder = new BatchBuilder(fields);
  for (const row of rows) builder.add(row);
  return builder.finish();
}
