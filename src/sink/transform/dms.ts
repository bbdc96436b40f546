// Iceberg's DmsTransform, which takes the row out of a change event of AWS's Database Migration Service.
import type { Change } from "../model/record.ts";
import {
  asStruct,
  type CreateTransform,
  fieldAdder,
  fieldOf,
  optional,
  partOf,
  setPart,
  structFrom,
} from "./transform.ts";

const STRING = optional("string");

/** Control records, which have no data, are dropped. */
export const dms: CreateTransform = () => {
  const add = fieldAdder(["_cdc"]);
  return (record) => {
    if (record.value === null) return true;
    const event = { ...partOf(record, "value"), schema: asStruct(record.valueSchema, "DmsTransform") };
    const [row, metadata] = [fieldOf(event, "data"), fieldOf(event, "metadata")];
    if ([row, metadata].some(({ schema, value }) => value === null || schema.type !== "struct")) return false;
    const [operation, space, table] = ["operation", "schema-name", "table-name"].map(
      (name) => fieldOf(metadata, name).value,
    );
    const change: Change = operation === "update" || operation === "delete" ? operation : "insert";
    const cdc = structFrom([
      ["op", { schema: STRING, value: change[0]!.toUpperCase() }],
      ["ts", fieldOf(metadata, "timestamp")],
      ["source", { schema: STRING, value: `${space}.${table}` }],
    ]);
    const { schema, value } = add(row, [cdc]);
    setPart(record, "value", schema, value);
    record.change = change;
    return true;
  };
};
