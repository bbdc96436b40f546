// The transforms of headers. No table stores headers, but `HasHeaderKey` and the library's `transform` see them.
import { encodeUtf8 } from "../../api/extension.ts";
import type { Header, SinkRecord } from "../model/record.ts";
import { keeping, requiredField } from "./fields.ts";
import { javaText } from "./java-text.ts";
import { type CreateTransform, keepNulls, partOf, requiredList, type Typed } from "./transform.ts";

export const headersOf = (record: SinkRecord): readonly Header[] => record.headers ?? record.message.headers;

/** As text, like Connect's default converter for headers. */
export function addHeader(record: SinkRecord, name: string, { schema, value }: Typed): void {
  const bytes = value === null || value === undefined ? null : encodeUtf8(javaText(schema, value));
  record.headers = [...headersOf(record), { name, value: bytes }];
}

export const insertHeader: CreateTransform = (config) => {
  const literal = config.verbatim("value.literal") ?? config.fail("value.literal", "is required");
  const header = { name: config.required("header"), value: encodeUtf8(literal.trim()) };
  return (record) => {
    record.headers = [...headersOf(record), header];
    return true;
  };
};

export const dropHeaders: CreateTransform = (config) => {
  const names = requiredList(config, "headers");
  return (record) => {
    record.headers = headersOf(record).filter(({ name }) => !names.includes(name));
    return true;
  };
};

export const headerFrom: CreateTransform = (config, side) => {
  const [fields, headers] = [requiredList(config, "fields"), requiredList(config, "headers")];
  if (fields.length !== headers.length) config.fail("headers", "must name a header for each of the fields");
  const moves = config.choice("operation", ["move", "copy"]) === "move";
  const remove = keeping(side, "HeaderFrom", (name) => (fields.includes(name) ? undefined : name));
  keepNulls(config);
  return (record) => {
    const part = partOf(record, side);
    if (part.value === null) return true;
    for (const [at, name] of fields.entries()) addHeader(record, headers[at]!, requiredField(part, name, "HeaderFrom"));
    return !moves || remove(record);
  };
};
