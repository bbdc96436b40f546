import { expect, test } from "vitest";
import { avroRecord } from "../support/world.js";

const DATE = { type: "int", logicalType: "date" };
const MILLIS = { type: "long", logicalType: "timestamp-millis" };
const DECIMAL = { type: "bytes", logicalType: "decimal", precision: 21, scale: 2 };
const connect = (type, more) => ({ type, optional: true, ...more });
const logical = (type, name, more) => connect(type, { name: `org.apache.kafka.connect.data.${name}`, ...more });
const union = (name, ...branches) =>
  connect("struct", { name, fields: branches.map((branch, at) => ({ ...branch, field: `b${at}` })) });
const AVRO_UNION = "io.confluent.connect.avro.Union";
const STRUCT = connect("struct", { fields: [{ field: "x", type: "int64" }] });
const CONNECT_DECIMAL = logical("bytes", "Decimal", { parameters: { scale: "2" } });

/** Connect's schema, a value, the column that it gets, and what is read back from that and from a record without it. */
const NEW_COLUMNS = [
  [{ type: "int8" }, -128, "Nullable(Int8)"],
  [{ type: "int16" }, -32768, "Nullable(Int16)"],
  [{ type: "int32" }, 2147483647, "Nullable(Int32)"],
  [{ type: "int64" }, -(2n ** 63n), "Nullable(Int64)"],
  [{ type: "float" }, 0.1, "Nullable(Float32)"],
  [{ type: "double" }, 1e-300, "Nullable(Float64)"],
  [{ type: "boolean" }, true, "Nullable(Bool)"],
  [{ type: "string" }, "é\n".repeat(100), "Nullable(String)"],
  [{ type: "bytes" }, "aGk=", "Nullable(String)", "hi"],
  [CONNECT_DECIMAL, "/w==", "Nullable(Decimal(38, 2))", -0.01],
  [logical("bytes", "Decimal"), 10n ** 37n, "Nullable(Decimal(38, 0))"],
  [logical("int32", "Date"), -1, "Nullable(Date32)", "1969-12-31"],
  [logical("int32", "Time"), 1500, "Nullable(Int64)"],
  [logical("int64", "Timestamp"), 1767225600123, "Nullable(DateTime64(3))", "2026-01-01 00:00:00.123"],
  [
    connect("int64", { name: "io.debezium.time.MicroTimestamp" }),
    1,
    "Nullable(DateTime64(6))",
    "1970-01-01 00:00:00.000001",
  ],
  [STRUCT, { x: 2n ** 53n + 1n }, "Nullable(JSON)"],
  [connect("array", { items: connect("int32") }), [1, null], "Array(Nullable(Int32)) DEFAULT []", undefined, []],
  [
    connect("array", { items: connect("array", { items: STRUCT }) }),
    [[{ x: 1 }]],
    "Array(Array(Nullable(JSON))) DEFAULT []",
    undefined,
    [],
  ],
  [
    connect("map", { keys: { type: "string" }, values: connect("int64") }),
    { a: null, b: 2 },
    "Map(String, Nullable(Int64)) DEFAULT map()",
    undefined,
    {},
  ],
  [
    connect("map", { keys: { type: "int32" }, values: connect("array", { items: connect("string") }) }),
    [[1, ["x"]]],
    "Map(Int32, Array(Nullable(String))) DEFAULT map()",
    { 1: ["x"] },
    {},
  ],
  [union(AVRO_UNION, connect("string"), connect("int32")), { b1: 5 }, "Variant(Int32, String)", 5],
  [
    union("io.confluent.connect.protobuf.Union.choice", connect("string"), connect("int32")),
    { b0: "5" },
    "Variant(Int32, String)",
    "5",
  ],
  [
    union("connect_union_x", connect("boolean"), connect("int64"), STRUCT),
    { b2: { x: 1 } },
    "Variant(Bool, Int64, JSON)",
    { x: 1 },
  ],
  [
    {
      ...union("any", connect("string"), connect("bytes")),
      parameters: { "org.apache.kafka.connect.data.Union": "any" },
    },
    { b1: "aGk=" },
    "Nullable(String)",
    "hi",
  ],
  [union(AVRO_UNION, connect("int64"), logical("int32", "Time")), { b1: 7 }, "Nullable(Int64)", 7],
  [union(AVRO_UNION), {}, "Nullable(String)", null],
  [union(AVRO_UNION, connect("int32"), connect("double")), { b1: 1.5 }, "Nullable(String)", "1.5"],
  [
    union(AVRO_UNION, logical("int32", "Date"), logical("int64", "Timestamp")),
    { b0: 1 },
    "Nullable(String)",
    "1970-01-02",
  ],
  [union(AVRO_UNION, CONNECT_DECIMAL, connect("int64")), { b0: "AQ==" }, "Nullable(String)", "0.01"],
];

/** A column that is there already, plain JSON for it, and what is read back as text. */
const OWN_COLUMNS = [
  ["UInt8", 255],
  ["UInt64", 2n ** 64n - 1n],
  ["Int128", -(10n ** 37n)],
  ["UInt256", String(2n ** 256n - 1n)],
  ["Int256", -1],
  ["Decimal(9, 2)", 1234567.89],
  ["Decimal(18, 4)", "-0.0001"],
  ["Decimal(76, 30)", "1234567890123456789012345678901234567890.123456789012345678901234567891"],
  ["Float32", 3],
  ["Bool", "true"],
  ["FixedString(3)", "ab"],
  ["LowCardinality(Nullable(String))", 12],
  ["String", { a: [1.5], b: 2n ** 63n }, '{"a":[1.5],"b":9223372036854775808}'],
  ["UUID", "00112233-4455-6677-8899-aabbccddeeff"],
  ["Date", "2149-06-06"],
  ["Date32", "1900-01-01"],
  ["DateTime", 1767225600, "2026-01-01 00:00:00"],
  ["DateTime('Europe/Berlin')", "2026-07-01 12:00:00"],
  ["DateTime64(6, 'Asia/Tokyo')", "2026-01-01T00:00:00.000001Z", "2026-01-01 09:00:00.000001"],
  ["Time64(3)", "12:30:00.500"],
  ["Enum8('a' = -1, 'it\\'s, (b)' = 2)", "it's, (b)"],
  ["Enum16('a' = 1000)", 1000, "a"],
  ["IPv4", "192.0.2.255"],
  ["IPv6", "2001:db8::1"],
  ["Array(LowCardinality(String))", ["a"], "['a']"],
  ["Map(String, Nullable(Int32))", { a: 1, b: null }, "{'a':1,'b':NULL}"],
  ["Map(UInt8, Array(Date))", { 1: ["2026-01-01"] }, "{1:['2026-01-01']}"],
  ["Tuple(a Int8, `b c` Nullable(String), d Array(Int8))", { "b c": "x", a: 1 }, "(1,'x',[])"],
  ["Array(Tuple(a Int8, b String))", [{ a: 1 }, { b: "x" }], "[(1,''),(0,'x')]"],
  ["Point", [1, 2.5], "(1,2.5)"],
  ["Variant(Array(Int64), Int64, String)", [1], "[1]"],
  ["JSON(a.b UInt8)", { a: { b: 1 } }, '{"a":{"b":1}}'],
  ["SimpleAggregateFunction(sum, Int64)", 4],
];

const MISFITS = [
  ["UInt8", 256],
  ["UInt32", -1],
  ["Int64", 1.5],
  ["Int64", "twelve"],
  ["Float64", 2n ** 53n + 1n],
  ["Decimal(9, 2)", 0.001],
  ["Decimal(9, 2)", 10_000_000],
  ["Date", "1969-12-31"],
  ["DateTime64(3)", "2026-02-30 00:00:00"],
  ["DateTime64(9)", "2263-01-01 00:00:00"],
  ["FixedString(1)", "é"],
  ["UUID", "0011"],
  ["Enum8('a' = 1)", "b"],
  ["IPv4", "1.2.3.256"],
  ["Array(Int8)", [1, null]],
  ["Array(Int8)", 1],
  ["JSON", [1]],
];

const named = (items, pick) => Object.fromEntries(items.map((item, at) => [`c${at}`, pick(item)]));
const columnsOf = (items) => `id Int64, ${items.map(([type], at) => `c${at} ${type}`).join(", ")}`;

export function clickHouseTypesSuite(world) {
  test("a new column's type follows Connect's, and a record without it takes null or the default", async () => {
    const topic = await world.topic();
    const id = { field: "id", type: "int64" };
    const fields = [id, ...NEW_COLUMNS.map(([schema], at) => ({ ...schema, field: `c${at}` }))];
    const old = (n) => ({ schema: { type: "struct", fields: [id] }, payload: { id: n } });
    await world.table(topic);
    await world.sendValues(topic, [
      old(1),
      { schema: { type: "struct", fields }, payload: { id: 2, ...named(NEW_COLUMNS, ([, value]) => value) } },
      old(3),
    ]);
    await world.drain(
      world.config("clickhouse", topic, {
        "value.converter": "org.apache.kafka.connect.json.JsonConverter",
        "auto.evolve": true,
        "auto.evolve.struct.to.json": true,
      }),
    );
    expect(await world.columns("clickhouse", topic)).toEqual([
      "id Int64",
      ...NEW_COLUMNS.map(([, , type], at) => `c${at} ${type}`),
    ]);
    const absent = named(NEW_COLUMNS, ([, , , , lacking = null]) => lacking);
    expect(await world.rows("clickhouse", topic)).toEqual([
      { id: 1, ...absent },
      { id: 2, ...named(NEW_COLUMNS, ([, value, , read = value]) => read) },
      { id: 3, ...absent },
    ]);
  });

  test("Avro unions and Protobuf oneofs become Variant, or String where their branches are alike", async () => {
    const topic = await world.topic();
    const avro = avroRecord({
      id: "long",
      v: ["null", "string", "long"],
      numbers: ["int", "double"],
      times: [DATE, MILLIS],
      money: [DECIMAL, "long"],
    });
    const protobuf = {
      "oneof.proto":
        'syntax = "proto3"; message Row { int64 id = 1; oneof a { string s = 2; bool b = 3; } oneof n { int32 i = 4; float f = 5; } }',
    };
    const records = [
      { schema: "avro", value: { id: 1, v: "7", numbers: 1.5, times: 1, money: { $decimal: "1.50" } } },
      { schema: "avro", value: { id: 2, v: 7, numbers: 2, times: 2, money: { $decimal: "-0.01" } } },
      { schema: "proto", value: { id: 3, b: false, f: 0.1 } },
    ];
    await world.table(topic);
    await world.send(topic, records, { schemas: { avro: { avro }, proto: { protobuf, message: "Row" } } });
    await world.drain(world.config("clickhouse", topic, { ...world.converter("Avro"), "auto.evolve": true }));
    const [text, none] = ["Nullable(String)", { a_0: null, n_1: null }];
    expect(await world.columns("clickhouse", topic)).toEqual([
      "id Int64",
      "v Variant(Int64, String)",
      `numbers ${text}`,
      `times ${text}`,
      `money ${text}`,
      "a_0 Variant(Bool, String)",
      `n_1 ${text}`,
    ]);
    expect(await world.rows("clickhouse", topic)).toEqual([
      { id: 1, v: "7", numbers: "1.5", times: "1970-01-02", money: "1.50", ...none },
      { id: 2, v: 7, numbers: "2", times: "1970-01-03", money: "-0.01", ...none },
      { id: 3, v: null, numbers: null, times: null, money: null, a_0: false, n_1: "0.1" },
    ]);
  });

  test("columns of every common type take their values exactly", async () => {
    const topic = await world.topic();
    await world.table(topic, columnsOf(OWN_COLUMNS));
    await world.sendValues(topic, [{ id: 1, ...named(OWN_COLUMNS, ([, value]) => value) }]);
    await world.drain(world.config("clickhouse", topic));
    const [row] = await world.rows(
      "clickhouse",
      topic,
      OWN_COLUMNS.map((_, at) => `toString(c${at}) AS c${at}`).join(),
    );
    expect(row).toEqual(named(OWN_COLUMNS, ([, value, read = String(value)]) => read));
    expect(world.clickhouse.statements.find((sql) => sql.startsWith("INSERT"))).toMatch(
      /\(`id`, `c0`, .*\) FORMAT RowBinaryWithDefaults /,
    );
  });

  test("a value that its column would change makes a bad record", async () => {
    const topic = await world.topic();
    await world.table(topic, columnsOf(MISFITS));
    await world.sendValues(topic, [...MISFITS.map(([, value], at) => ({ id: at, [`c${at}`]: value })), { id: -1 }]);
    const { logs } = await world.drain(world.config("clickhouse", topic, { "errors.tolerance": "all" }));
    expect(await world.ids("clickhouse", topic)).toEqual([-1]);
    expect(logs.flatMap(({ cause }) => cause ?? [])).toEqual(
      MISFITS.map((_, at) => expect.stringMatching(`^the column c${at} is of type .* cannot hold`)),
    );
  });

  // Reported against ClickHouse's connector: its issue's number, the column, the Avro type, the value and the right result.
  test.each([
    [143, "Decimal(38, 0)", { ...DECIMAL, scale: 0 }, { $decimal: "123456789012345678901" }, 123456789012345678901n],
    [599, "DateTime64(9)", MILLIS, 1767225600123, "2026-01-01 00:00:00.123000000"],
    [406, "DateTime64(0)", MILLIS, 1767225600123, "2026-01-01 00:00:00"],
    [94, "String DEFAULT concat('n', toString(id))", undefined, undefined, "n1"],
    [278, "Array(String)", ["null", { type: "array", items: "string" }], null, []],
    [820, "Map(String, String)", ["null", { type: "map", values: "string" }], null, {}],
    [562, "Nullable(JSON)", ["null", avroRecord({ x: "int" }, "Inner")], null, null],
  ])("fault %i: %s", async (_, column, type, value, expected) => {
    const topic = await world.topic();
    await world.table(topic, `id Int64, c ${column}`);
    await world.send(topic, [{ schema: "s", value: { id: 1, c: value } }], {
      schemas: { s: { avro: avroRecord({ id: "long", ...(type && { c: type }) }) } },
    });
    await world.drain(world.config("clickhouse", topic, world.converter("Avro")));
    expect(await world.rows("clickhouse", topic)).toEqual([{ id: 1, c: expected }]);
  });

  test("fault 80: a null in plain JSON is NULL, or the default", async () => {
    const topic = await world.topic();
    await world.table(topic, "id Int64, a Nullable(Int32) DEFAULT 1, b Int32 DEFAULT 7, c String");
    await world.sendValues(topic, [{ id: 1, a: null, b: null, c: null }, { id: 2 }]);
    await world.drain(world.config("clickhouse", topic));
    expect(await world.rows("clickhouse", topic)).toEqual([
      { id: 1, a: null, b: 7, c: "" },
      { id: 2, a: 1, b: 7, c: "" },
    ]);
  });
}
