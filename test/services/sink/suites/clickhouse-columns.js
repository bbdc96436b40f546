import { expect, test } from "vitest";
import { avroRecord } from "../support/world.js";

const EVOLVING = { "auto.evolve": true };
const FLATTEN = { transforms: "f", "transforms.f.type": "org.apache.kafka.connect.transforms.Flatten$Value" };

export function clickHouseColumnsSuite(world) {
  /** Lands each list of values in a run of its own, and gives the rows without their nulls and empty arrays. */
  async function land(columns, keys, ...runs) {
    const topic = await world.topic();
    await world.table(topic, columns);
    for (const values of runs) {
      await world.sendValues(topic, values);
      expect(await world.drain(world.config("clickhouse", topic, keys))).toMatchObject({ valuesDropped: 0 });
    }
    const isSet = ([, value]) => value !== null && value.length !== 0;
    return (await world.rows("clickhouse", topic)).map((row) => Object.fromEntries(Object.entries(row).filter(isSet)));
  }

  test("a number that its column cannot hold gets a column beside it", async () => {
    const first = [{ id: 1, price: 10, sizes: [1], rate: 0.5 }];
    const later = ['{"id":2,"price":10.5,"sizes":[1,2.5],"rate":9007199254740993}', '{"id":3,"price":11.0,"rate":2}'];
    const rows = await land(undefined, EVOLVING, first, later);
    expect(rows.map(({ rate_long, ...rest }) => ({ ...rest, rate_long: rate_long && String(rate_long) }))).toEqual([
      first[0],
      { id: 2, price_double: 10.5, sizes_double: [1, 2.5], rate_long: "9007199254740993" },
      { id: 3, price: 11, rate: 2 },
    ]);
  });

  test("objects fill a Nested column, whichever members they have", async () => {
    const runs = [
      [
        { id: 1, items: [{ sku: "a", n: 1 }, { sku: "b" }] },
        { id: 2, items: [] },
        { id: 3, items: null },
        { id: 4, items: [{ n: null, cost: 2 }] },
      ],
      [
        { id: 5, items: [{ cost: 2.5 }, { cost: 3 }] },
        { id: 6, items: [{ sku: "c" }] },
      ],
    ];
    const items = (sku, n, cost, double) => ({
      "items.sku": sku,
      "items.n": n,
      "items.cost": cost,
      "items.cost_double": double,
    });
    expect(await land("id Int64, items Nested(sku String, n Int32)", EVOLVING, ...runs)).toEqual([
      { id: 1, ...items(["a", "b"], [1, 0], [null, null], [null, null]) },
      { id: 2 },
      { id: 3 },
      { id: 4, ...items([""], [0], [2], [null]) },
      { id: 5, ...items(["", ""], [0, 0], [null, 3], [2.5, null]) },
      { id: 6, ...items(["c"], [0], [null], [null]) },
    ]);
  });

  test("an object of arrays fills it too, with no evolution and no Flatten", async () => {
    const values = [{ id: 1, items: { sku: ["a"], n: [1] } }];
    expect(await land("id Int64, items Nested(sku String, n Int32)", {}, values)).toEqual([
      { id: 1, "items.sku": ["a"], "items.n": [1] },
    ]);
  });

  test("flattened arrays keep their own lengths, and an object's name may later be a value's", async () => {
    const values = [
      { id: 1, user: { tags: ["a", "b"], scores: [1], name: "n" } },
      { id: 2, user: "someone" },
    ];
    expect(await land(undefined, { ...EVOLVING, ...FLATTEN }, values)).toEqual([
      { id: 1, user_tags: ["a", "b"], user_scores: [1], "user.name": "n" },
      { id: 2, user_: "someone" },
    ]);
  });

  test("reserved names and the empty one get an underscore", async () => {
    const values = [{ id: 1, _block_number: 1, _block_offset: 2, _row_exists: 0, "": 4 }];
    expect(await land(undefined, EVOLVING, values)).toEqual([
      { id: 1, _block_number_: 1, _block_offset_: 2, _row_exists_: 0, _: 4 },
    ]);
  });

  test("a column that ClickHouse refuses makes only its own records bad", async () => {
    world.clickhouse.intercept = (sql, run) =>
      /^ALTER.*`odd`/.test(sql) ? Promise.reject(new Error("Code: 44. DB::Exception: No. (ILLEGAL_COLUMN)")) : run();
    const values = [
      { id: 1, odd: 1 },
      { id: 2, fine: 2 },
    ];
    expect(await land(undefined, { ...EVOLVING, "errors.tolerance": "all" }, values)).toEqual([values[1]]);
  });

  test("unions inside arrays and maps become Variants", async () => {
    const [topic, union] = [await world.topic(), ["null", "string", "int"]];
    const avro = avroRecord({ id: "long", list: { type: "array", items: union }, map: { type: "map", values: union } });
    const value = { id: 1, list: ["a", 5, null], map: { x: "b", y: 6 } };
    await world.table(topic);
    await world.send(topic, [{ schema: "s", value }], { schemas: { s: { avro } } });
    await world.drain(world.config("clickhouse", topic, { ...EVOLVING, ...world.converter("Avro") }));
    expect(await world.rows("clickhouse", topic)).toEqual([value]);
  });
}
