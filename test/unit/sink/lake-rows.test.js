// Which records become which rows of a lake table, with JSON Lines in place of Kafka.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTable } from "../../../dist/index.js";
import { lake } from "../../support/sink-lake.js";

const FORMATS = ["iceberg", "delta"];
const UPSERTS = { "tables.upsert-mode-enabled": true };
const IDS = { "tables.default-id-columns": "id" };
const UNWRAP = { transforms: "u", "transforms.u.type": "io.debezium.transforms.ExtractNewRecordState" };
const event = (op, after) => ({ op, before: null, after });
/** Without nulls, and with longs as text. */
const present = (value) =>
  JSON.parse(JSON.stringify(value, (_, item) => (typeof item === "number" ? String(item) : (item ?? undefined))));

describe.each(FORMATS)("%s", (format) => {
  test.each([
    ["id columns", IDS, { id: 1 }],
    ["change events", { ...IDS, ...UNWRAP }, event("u", { id: 1 })],
  ])("%s alone append, run after run", async (_, keys, record) => {
    const { land, rows } = lake(format, keys);
    await land([[record, record]]);
    await land([[record]]);
    expect(await rows()).toHaveLength(3);
  });

  test("a sink that has upserted does not append unless it is told to", async () => {
    const { land, rows } = lake(format, IDS);
    const key = `${format}.tables.upsert-mode-enabled`;
    await land([[{ id: 1 }, { id: 1 }]], { keys: { [key]: true } });
    await expect(land([[{ id: 1 }]])).rejects.toThrow(`set ${key}=true`);
    await land([[{ id: 1 }]], { keys: { [key]: false } });
    expect(await rows()).toHaveLength(2);
  });

  test("a truncate empties a table of one topic, and is a bad record in a table of two", async () => {
    const { land, rows } = lake(format, { ...UPSERTS, ...IDS, ...UNWRAP });
    await land([[event("c", { id: 1 })], [event("t"), event("c", { id: 2 })]]);
    await expect(land([[event("t")]], { keys: { topics: "other" } })).rejects.toThrow("remove the rows of t from");
    expect(present(await rows())).toEqual([{ id: "2" }]);
  });

  test("a number that its column cannot hold gets a column beside it, at any depth", async () => {
    const { land, rows } = lake(format);
    const first = { id: 1, price: 10, rate: 0.5, big: 1, in: { list: [1], items: [{ n: 1 }] } };
    const second =
      '{"id":2,"price":10.5,"rate":9007199254740993,"big":18446744073709551616,"in":{"list":[1,2.5],"items":[{"n":1.5},{"n":2}]}}';
    expect(await land([[first], [second], ['{"id":3,"price":11.0,"rate":2}']])).toMatchObject({ valuesDropped: 0 });
    expect(present(await rows())).toEqual(
      present([
        first,
        {
          id: 2,
          price_double: 10.5,
          rate_long: "9007199254740993",
          big_decimal: "18446744073709551616",
          in: { list_double: [1, 2.5], items: [{ n_double: 1.5 }, { n: 2 }] },
        },
        { id: 3, price: 11, rate: 2 },
      ]),
    );
  });

  test("without evolution such a number is bad, and is not dropped", async () => {
    const { land } = lake(format, { "tables.evolve-schema-enabled": false });
    await expect(land([[{ price: 10 }], [{ price: 10.5 }]])).rejects.toThrow("price is of type long");
  });
});

test.each([
  ["delta", { "tables.auto-create-props.delta.enableChangeDataFeed": true }, ["_change_type", "_change_type_"]],
  ["delta", {}, ["first name", "first_name"]],
  ["delta", {}, ["", "_"]],
  ["iceberg", {}, ["", "_"]],
  ["iceberg", {}, ["first name", "first name"]],
  ["iceberg", {}, ["_pos", "_pos_"]],
  ["iceberg", {}, ["_partition", "_partition_"]],
  ["iceberg", { "tables.auto-create-props.format-version": 3 }, ["_row_id", "_row_id_"]],
])("in %s with %j, a new field and its column are %j", async (format, keys, [name, column]) => {
  const { land, rows } = lake(format, { ...UPSERTS, ...IDS, ...keys });
  await land([[{ id: 1 }], [{ id: 2, [name]: "a" }]]);
  await land([[{ id: 1, [name]: "b" }]]);
  expect((await rows()).map((row) => row[column])).toEqual(["b", "a"]);
});

test("a table is made from a record with a reserved name", async () => {
  const { land, rows } = lake();
  await land([[{ _file: "a" }]]);
  expect(await rows()).toEqual([{ _file_: "a" }]);
});

describe("a table's identifier fields", () => {
  async function identified() {
    const table = lake("iceberg", UPSERTS);
    await createTable(table.path, { schema: "id long not null, customer long" });
    const folder = join(table.path, "metadata");
    const file = join(
      folder,
      readdirSync(folder).find((name) => name.endsWith(".metadata.json")),
    );
    const metadata = JSON.parse(readFileSync(file, "utf8"));
    metadata.schemas[0]["identifier-field-ids"] = [1];
    writeFileSync(file, JSON.stringify(metadata));
    // Each line is a record's key and value.
    const transform = (record) => ({ ...record, ...record.value });
    const land = (...records) => table.land([records.map(([key, value]) => ({ key, value }))], { transform });
    return { land, ids: async () => (await table.rows()).map(({ id }) => Number(id)) };
  }
  const order = (id, customer) => ({ id, customer });

  test("come before the record's key, and need none", async () => {
    const { land, ids } = await identified();
    await land([{ customer: 7 }, order(1, 7)], [{ customer: 7 }, order(2, 7)], [null, order(1, 8)]);
    await land([{ customer: 7 }, null]);
    expect(await ids()).toEqual([1, 2]);
  });

  test("a tombstone with a bare key deletes only if keys are known to be the identifier", async () => {
    const [byOrder, byCustomer] = [await identified(), await identified()];
    await expect(byOrder.land([1, null])).rejects.toThrow("not known whether the record's key is id");
    await byOrder.land([1, order(1, 2)], [2, order(2, 1)]);
    await byCustomer.land([2, order(1, 2)], [1, order(2, 1)]);
    for (const { land } of [byOrder, byCustomer]) await land([1, null]);
    expect([await byOrder.ids(), await byCustomer.ids()]).toEqual([[2], [1, 2]]);
  });
});

describe("values stay out of logs and errors", () => {
  const SECRET = "someone@example.com";
  const connect = { "value.converter": "org.apache.kafka.connect.json.JsonConverter" };
  const schema = { type: "struct", fields: [{ field: "id", type: "int32" }] };
  const cast = { transforms: "c", "transforms.c.type": "Cast$Value", "transforms.c.spec": "id:int8" };
  const routed = { tables: "", "tables.dynamic-enabled": true, "tables.route-field": "id" };
  const throwing = (make) => ({ transform: ({ value }) => make(value.id) });
  test.each([
    ["a misfit", {}, { id: SECRET }],
    ["broken JSON", {}, `{"id": ?, "mail": "${SECRET}"}`],
    ["broken JSON with a schema", connect, `{"schema": ${SECRET}}`],
    ["a value against its schema", connect, { schema, payload: { id: SECRET } }],
    ["a cast", cast, { id: SECRET }],
    ["a change event", UNWRAP, { op: SECRET }],
    ["a route", routed, { id: SECRET }],
    ["a function's parser", {}, { id: SECRET }, throwing(JSON.parse)],
    ["a function's own error", {}, { id: SECRET }, throwing((id) => expect.fail(`no account for ${id}`))],
  ])("%s", async (_, keys, record, options) => {
    const { path, land } = lake("iceberg", keys);
    await createTable(path, { schema: "id long" });
    await expect(land([[record]], options)).rejects.toThrow(/^line 1: (?!.*(someone|example))/s);
    const { logs, recordsRejected } = await land([[record]], { ...options, keys: { "errors.tolerance": "all" } });
    expect([recordsRejected, /someone|example/.test(JSON.stringify(logs))]).toEqual([1, false]);
  });

  test("a Delta table's constraint", async () => {
    const { path, land } = lake("delta");
    const properties = { "delta.constraints.short": "mail NOT LIKE '%@%'" };
    await createTable(path, { tableFormat: "delta", schema: "mail string", properties });
    await expect(land([[{ mail: SECRET }]])).rejects.toThrow(/^a record breaks (?!.*someone).*short/s);
  });
});
