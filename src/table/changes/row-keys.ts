import { type DataType, isNested, widthOf } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { type Batch, type Column, isValid } from "../../columns/column.ts";
import { ByteWriter } from "../../files/codecs/byte-writer.ts";

type Encode = (row: number) => void;

function valueEncoder(type: DataType, column: Column, out: ByteWriter): Encode {
  const { offsets, values = new Uint8Array() } = column;
  if (isNested(type)) {
    const children = type.children.map((child, at) => cellEncoder(child.type, column.children![at]!, out));
    const item: Encode = (row) => {
      for (const child of children) child(row);
    };
    if (!offsets) return item;
    return (row) => {
      out.varint(offsets[row + 1]! - offsets[row]!);
      for (let at = offsets[row]!; at < offsets[row + 1]!; at++) item(at);
    };
  }
  if (type.kind === "boolean") return (row) => out.byte((values[row >>> 3]! >> (row & 7)) & 1);
  const width = widthOf(type);
  return (row) => {
    const [start, end] = offsets ? [offsets[row]!, offsets[row + 1]!] : [row * width, (row + 1) * width];
    if (offsets) out.varint(end - start);
    for (let at = start; at < end; at++) out.byte(values[at]!);
  };
}

function cellEncoder(type: DataType, column: Column, out: ByteWriter): Encode {
  const encode = valueEncoder(type, column, out);
  return (row) => {
    const isPresent = isValid(column, row);
    out.byte(Number(isPresent));
    if (isPresent) encode(row);
  };
}

/** Each whole row as one byte string, equal exactly where the rows are the same bit for bit. */
export function rowKeys(fields: readonly Field[], { rows, columns }: Batch): Column {
  const out = new ByteWriter();
  const encode = valueEncoder(
    { kind: "struct", children: fields },
    { length: rows, nullCount: 0, children: columns },
    out,
  );
  const offsets = new Int32Array(rows + 1);
  for (let row = 0; row < rows; row++) {
    encode(row);
    offsets[row + 1] = out.length;
  }
  return { length: rows, nullCount: 0, offsets, values: out.written };
}
