// Change events as Debezium's PostgreSQL connector writes them through Connect's JsonConverter.
export const UNAVAILABLE = "__debezium_unavailable_value";
export const DEBEZIUM = {
  "key.converter": "org.apache.kafka.connect.json.JsonConverter",
  "value.converter": "org.apache.kafka.connect.json.JsonConverter",
  transforms: "cdc",
  "transforms.cdc.type": "io.debezium.transforms.ExtractNewRecordState",
};
/** Gives back the rows that `debeziumRecords` takes. */
export const SELECT = "id, region, body, (price * 100)::BIGINT AS cents, epoch_us(changed) AS micros";

const struct = (fields, more) => ({
  type: "struct",
  fields: Object.entries(fields).map(([field, type]) => ({ ...type, field })),
  ...more,
});
const optional = (type, name, more) => ({ type, optional: true, name, ...more });
const ID = { type: "int64" };
const COLUMNS = {
  id: ID,
  region: { type: "string" },
  body: optional("string"),
  price: optional("bytes", "org.apache.kafka.connect.data.Decimal", { parameters: { scale: "2" } }),
  changed: optional("int64", "io.debezium.time.MicroTimestamp"),
  born: optional("int32", "io.debezium.time.Date"),
  seen: optional("string", "io.debezium.time.ZonedTimestamp"),
  ratio: struct(
    { scale: { type: "int32" }, value: { type: "bytes" } },
    optional("struct", "io.debezium.data.VariableScaleDecimal"),
  ),
};
const base64Of = (number) => Buffer.from(number.toString(16).padStart(8, "0"), "hex").toString("base64");

/** A delete carries only its key, and a tombstone follows it. Other properties of `row` become columns of type long. */
export function debeziumRecords(op, row, partition) {
  const { id, region, body, cents, micros, ...added } = row ?? {};
  const table = struct(
    { ...COLUMNS, ...Object.fromEntries(Object.keys(added).map((name) => [name, optional("int64")])) },
    { optional: true },
  );
  const schema = struct({
    before: table,
    after: table,
    source: struct({ db: optional("string"), table: optional("string") }),
    op: { type: "string" },
    ts_ms: optional("int64"),
  });
  const fixed = { born: 20_000, seen: "2026-01-01T01:00:00.5+01:00", ratio: { scale: 3, value: base64Of(1234) } };
  const after = "rcu".includes(op)
    ? { id, region, body, price: base64Of(cents), changed: micros, ...fixed, ...added }
    : null;
  const payload = { before: op === "d" ? { id } : null, after, source: { db: "shop", table: "orders" }, op, ts_ms: 1 };
  const key = row && { schema: struct({ id: ID }), payload: { id } };
  return [{ key, partition, value: { schema, payload } }, ...(op === "d" ? [{ key, partition, value: null }] : [])];
}
