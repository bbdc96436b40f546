// Chains of transforms, and the records that each is tried on. A case is `[steps, records, more keys]`.

const KAFKA = "org.apache.kafka.connect.transforms";
const ICEBERG = "org.apache.iceberg.connect.transforms";
const kafka = (name, keys = {}) => ({ type: `${KAFKA}.${name}`, ...keys });
const iceberg = (name, keys = {}) => ({ type: `${ICEBERG}.${name}`, ...keys });
const unwrap = (keys) => ({ type: "io.debezium.transforms.ExtractNewRecordState", ...keys });
const predicate = (name, keys = {}) =>
  Object.fromEntries([
    ["predicates", "p"],
    ...Object.entries({ type: `${KAFKA}.predicates.${name}`, ...keys }).map(([key, text]) => [
      `predicates.p.${key}`,
      text,
    ]),
  ]);

const typeOf = (type) => ({ optional: true, ...(typeof type === "string" ? { type } : type) });
const logical = (type, name, more) => ({ type, name: `org.apache.kafka.connect.data.${name}`, version: 1, ...more });
const struct = (fields, name) => ({
  type: "struct",
  name,
  fields: Object.entries(fields).map(([field, type]) => ({ field, ...typeOf(type) })),
});

const ROW = struct({
  id: "int32",
  big: "int64",
  tiny: "int8",
  ratio: "float",
  whole: "double",
  huge: "double",
  flag: "boolean",
  name: "string",
  digits: "string",
  stamp: "string",
  none: "string",
  blob: "bytes",
  price: logical("bytes", "Decimal", { parameters: { scale: "2" } }),
  day: logical("int32", "Date"),
  clock: logical("int32", "Time"),
  at: logical("int64", "Timestamp"),
  tags: { type: "array", items: typeOf("string") },
  counts: { type: "map", keys: { type: "string" }, values: typeOf("int32") },
  place: struct({ city: "string", "zip.code": "int32", point: struct({ x: "double" }) }),
});
const VALUES = {
  id: 7,
  big: 1767272400120,
  tiny: 0,
  ratio: 0.1,
  whole: 3,
  huge: 1.25e21,
  flag: true,
  name: "Åse",
  digits: "42",
  stamp: "2026-01-31 23:59:58",
  none: null,
  blob: "AAH/",
  price: "MDk=",
  day: 20_000,
  clock: 45_296_700,
  at: 1767272400100,
  tags: ["a", null],
  counts: { x: 1 },
  place: { city: "Oslo", "zip.code": 150, point: { x: 1.5 } },
};
const KEY = { schema: struct({ k: "int32", part: "string" }), payload: { k: 1, part: "x" } };
const typed = { key: KEY, value: { schema: ROW, payload: VALUES } };
const nulls = { key: KEY, value: { schema: ROW, payload: { id: 1, at: 1767225600000 } } };
const plain = { key: KEY.payload, value: { ...VALUES, huge: 0.00025 } };
const sparse = { key: KEY.payload, value: { id: 1, place: null } };
const tombstone = { key: KEY, value: null };
const text = (value) => ({ key: KEY, value });
const ROWS = [typed, nulls, plain, sparse];
const ALL = [...ROWS, tombstone, text("words")];

function changeEvent(op, before, after, row = struct({ id: "int32", name: "string" }, "db.orders.Value")) {
  const source = struct({ db: "string", table: "string", lsn: "int64" });
  const update = struct({ removedFields: { type: "array", items: typeOf("string") }, updatedFields: "string" });
  const fields = { before: row, after: row, updateDescription: update, source, op: "string", ts_ms: "int64" };
  const payload = { before, after, op, source: { db: "shop", table: "orders", lsn: 9 }, ts_ms: 1000 };
  return { key: KEY, value: { schema: struct(fields, "db.orders.Envelope"), payload } };
}
const [CREATE, UPDATE, DELETE] = [
  changeEvent("c", null, { id: 1, name: "a" }),
  changeEvent("u", { id: 1, name: "a" }, { id: 1, name: null }),
  changeEvent("d", { id: 1, name: "a" }, null),
];

const OID = '{"$oid": "596e275826f08b2730779e1f"}';
function mongoEvent(op, before, after, updateDescription) {
  const { value } = changeEvent(op, before, after, "string");
  Object.assign(value.payload, { updateDescription });
  return { key: { schema: struct({ id: "string" }, "db.orders.Key"), payload: { id: OID } }, value };
}
const DOCUMENT = `{"_id": ${OID}, "n": 1, "wide": 5000000000, "long": {"$numberLong": "9007199254740993"}, "x": 2.0, "no": null,
  "at": {"$date": 1767272400120}, "iso": {"$date": "2026-01-01T13:00:00.5Z"}, "ts": {"$timestamp": {"t": 5, "i": 1}},
  "money": {"$numberDecimal": "1.10"}, "bin": {"$binary": "AAH/", "$type": "00"}, "re": {"$regex": "^a", "$options": "i"},
  "inner": {"ok": true, "list": [1, 2]}, "lines": [{"a": 1}, {"b": "x"}], "grid": [["a"], ["b", "c"]], "empty": []}`;
const MONGO = [
  mongoEvent("c", null, DOCUMENT),
  mongoEvent("u", `{"_id": ${OID}, "a": 1, "b": 2}`, null, { updatedFields: '{"a": 5, "c": 6}', removedFields: ["b"] }),
  mongoEvent("u", null, null, { updatedFields: '{"a": 5}' }),
  mongoEvent("d", DOCUMENT, null),
  tombstone,
  typed,
];

const dmsEvent = (operation, data) => ({
  key: KEY.payload,
  value: {
    data,
    metadata: { operation, timestamp: "2026-01-01T00:00:00Z", "schema-name": "shop", "table-name": "orders" },
  },
});
const JSON_TEXT = `{"n": 1, "long": 5000000000, "huge": 123456789012345678901234, "x": 1.5, "one": 1.0, "s": "é", "b": false, "no": null,
  "o": {"a": 1, "t": "x", "z": null, "deep": {"k": [1, "2"]}}, "eo": {}, "ea": [], "ints": [1, 2], "mixed": [1, "a", null, {"a": 1}],
  "sizes": [1, 5000000000], "objects": [{"a": 1}, {}], "grid": [[1], [2, 3]], "ragged": [[1], ["a"], []], "hollow": [[], []], "nulls": [null]}`;
const CASTS = "id:string,big:float64,tiny:boolean,flag:int8,digits:int64,none:int32,whole:int16,absent:string";
const at = (time) => ({ ...typed, timestamp: Date.parse(time) });
const convert = (field, type, more) => kafka("TimestampConverter$Value", { field, "target.type": type, ...more });
const withoutMap = kafka("ReplaceField$Value", { exclude: "counts" });
const marked = {
  ...typed,
  headers: [
    ["trace", "t"],
    ["keep", "k"],
    ["trace", "u"],
  ],
};

/** Here the outcome must be Connect's. */
export const SAME = [
  [[kafka("Cast$Value", { spec: CASTS })], ALL],
  [[kafka("Cast$Value", { spec: "id:boolean,big:float32,digits:float64,flag:float32,tiny:int64" })], ROWS],
  [[kafka("Cast$Value", { spec: "ratio:string,whole:string,huge:string,flag:string,blob:string,big:string" })], ROWS],
  [[kafka("Cast$Value", { spec: "price:string,day:string,clock:string,at:string" })], ROWS],
  [[kafka("Cast$Value", { spec: "price:float64,day:int32,clock:int64,at:int64,ratio:float64" })], [typed, nulls]],
  [[kafka("Cast$Value", { spec: "name:int32" })], ROWS],
  [[kafka("Cast$Value", { spec: "int32" })], [text("12"), text("x"), tombstone]],
  [[kafka("Cast$Value", { spec: "boolean" })], [text("true"), text("FALSE"), text("TRUE")]],
  [[kafka("Cast$Key", { spec: "k:string" })], ALL],
  [[kafka("DropHeaders", { headers: "trace,other" })], [marked, tombstone]],
  [[kafka("ExtractField$Value", { field: "place" })], ALL],
  [[kafka("ExtractField$Value", { field: "absent" })], ALL],
  [[kafka("ExtractField$Value", { field: "place.`zip.code`", "field.syntax.version": "V2" })], ALL],
  [[kafka("ExtractField$Key", { field: "k" })], ALL],
  [[kafka("Filter")], ALL],
  [[kafka("Filter", { predicate: "p" })], ALL, predicate("RecordIsTombstone")],
  [[kafka("Filter", { predicate: "p", negate: true })], [marked, typed], predicate("HasHeaderKey", { name: "trace" })],
  [
    [kafka("InsertField$Value", { "static.field": "s", "static.value": "x", predicate: "p" })],
    [typed, { ...typed, topic: "other.db.orders" }],
    predicate("TopicNameMatches", { pattern: "db\\..*" }),
  ],
  [[withoutMap, kafka("Flatten$Value")], ALL],
  [[withoutMap, kafka("Flatten$Value", { delimiter: "_" }), kafka("Flatten$Key")], ROWS],
  [[kafka("HeaderFrom$Value", { fields: "id,name,none,whole,at", headers: "a,b,c,d,e", operation: "move" })], ROWS],
  [[kafka("HeaderFrom$Value", { fields: "absent", headers: "a", operation: "copy" })], [...ROWS, text("words")]],
  [
    [
      kafka("HeaderFrom$Key", { fields: "k", headers: "a", operation: "copy" }),
      kafka("Filter", { predicate: "p", negate: true }),
    ],
    ALL,
    predicate("HasHeaderKey", { name: "a" }),
  ],
  [[kafka("HoistField$Value", { field: "line" }), kafka("HoistField$Key", { field: "id" })], ALL],
  [
    [kafka("InsertField$Value", { "topic.field": "t!", "offset.field": "o?", "timestamp.field": "when" })],
    [typed, tombstone],
  ],
  [[kafka("InsertField$Key", { "partition.field": "p", "static.field": "s", "static.value": "x" })], ALL],
  [[kafka("InsertHeader", { header: "app", "value.literal": "shop" })], [marked, tombstone]],
  [
    [kafka("MaskField$Value", { fields: "id,big,ratio,flag,name,none,day,clock,at,tags,counts,absent" })],
    [...ROWS, text("x")],
  ],
  [[kafka("MaskField$Value", { fields: "id,big,whole,name,none", replacement: "-1" })], ROWS],
  [[kafka("MaskField$Value", { fields: "price", replacement: "9.99" })], [typed]],
  [[kafka("MaskField$Value", { fields: "id", replacement: "***" })], ROWS],
  [[kafka("MaskField$Value", { fields: "flag", replacement: "1" })], ROWS],
  [[kafka("MaskField$Value", { fields: "place" })], ROWS],
  [[kafka("MaskField$Value", { fields: "blob" }), kafka("MaskField$Key", { fields: "part" })], ROWS],
  [
    [kafka("RegexRouter", { regex: "(?<db>\\w+)\\.(.*)", replacement: `$2_$\{db}\\$$0` })],
    [typed, { ...typed, topic: "x" }],
  ],
  [[kafka("ReplaceField$Value", { exclude: "id,place", renames: "name:title,big:id" })], ALL],
  [
    [
      kafka("ReplaceField$Value", { include: "id,name,absent", exclude: "name" }),
      kafka("ReplaceField$Key", { renames: "k:id" }),
    ],
    ALL,
  ],
  [[kafka("SetSchemaMetadata$Value", { "schema.name": "Order", "schema.version": 2 })], [typed, tombstone]],
  [[kafka("SetSchemaMetadata$Key", { "schema.version": 2 })], [typed]],
  ...["Timestamp", "Date", "Time"].flatMap((type) => [
    [[convert("big", type)], ALL.slice(0, -1)],
    [[convert("stamp", type, { format: "yyyy-MM-dd HH:mm:ss" })], ROWS],
    [[convert("at", type)], ROWS],
  ]),
  [[convert("at", "string", { format: "EEE, d MMM yy hh:mm:ss.SSS a XXX" })], ROWS],
  [
    [
      convert("day", "unix", { "unix.precision": "seconds" }),
      convert("at", "unix", { "unix.precision": "nanoseconds" }),
    ],
    [typed],
  ],
  [[convert("name", "Date", { format: "yyyy" })], ROWS],
  [
    [kafka("TimestampConverter$Value", { "target.type": "unix", format: "yyyyMMdd'T'HHmmZ" })],
    [text("20260131T1200+0130")],
  ],
  [[kafka("TimestampRouter")], [typed, tombstone, { ...typed, timestamp: -1 }]],
  [
    [
      kafka("TimestampRouter", {
        "topic.format": `$\{timestamp}.$\{topic}`,
        "timestamp.format": "YYYY-ww_yy.MM.dd-HH",
      }),
    ],
    ["2025-12-27T23:59:59Z", "2025-12-28", "2026-01-04", "2022-12-31", "2023-01-01", "2026-07-15"].map(at),
  ],
  [[kafka("ValueToKey", { fields: "name,id" })], [...ROWS, text("words")]],
  [[kafka("ValueToKey", { fields: "absent" })], ROWS],
  [[kafka("ValueToKey", { fields: "id" }), kafka("ExtractField$Key", { field: "id" })], ROWS],

  [[iceberg("CopyValue", { "source.field": "place", "target.field": "copy" })], ALL],
  [[iceberg("CopyValue", { "source.field": "absent", "target.field": "copy" })], ROWS],
  [[iceberg("DebeziumTransform", { "cdc.target.pattern": "lake.{db}_{table}" })], [CREATE, UPDATE, DELETE, tombstone]],
  [
    [iceberg("DmsTransform")],
    [
      ...["load", "insert", "update", "delete"].map((op) => dmsEvent(op, { id: 1 })),
      dmsEvent("create-table"),
      tombstone,
    ],
  ],
  [[iceberg("JsonToMapTransform")], [text(JSON_TEXT), text("{}"), text("[1]"), text("{"), plain, tombstone]],
  [[iceberg("JsonToMapTransform", { "json.root": true })], [text(JSON_TEXT), text("{}")]],
  [[iceberg("KafkaMetadataTransform", { field_name: "m", external_field: "cluster,eu" })], ALL],
  [[iceberg("KafkaMetadataTransform", { nested: true })], ALL],
  [[iceberg("MongoDebeziumTransform")], [...MONGO, mongoEvent("c", null, '{"mixed": [1, "a"]}')]],
  [
    [iceberg("MongoDebeziumTransform", { array_handling_mode: "document" })],
    [mongoEvent("c", null, '{"mixed": [1, "a", [true]]}')],
  ],
  [[iceberg("MongoDebeziumTransform"), iceberg("DebeziumTransform")], MONGO.slice(0, 4)],

  [[unwrap({ "add.fields": "op,table,source.lsn:position", "add.headers": "db,op" })], [CREATE, UPDATE, typed]],
  [[unwrap({ "delete.tombstone.handling.mode": "rewrite", "route.by.field": "name" })], [CREATE, DELETE, tombstone]],
  [[unwrap({ "delete.tombstone.handling.mode": "drop" })], [UPDATE, DELETE, tombstone]],
];

/** The differences that the manual lists: the steps, a record, and a part of the outcome here and in Connect. */
export const DIFFERENT = [
  [[kafka("Cast$Value", { spec: "big:int32" })], typed, "bad", { value: { big: "int32 2040841464" } }],
  [[kafka("Cast$Value", { spec: "name:boolean" })], typed, "bad", { value: { name: "boolean false" } }],
  [
    [kafka("InsertField$Value", { "timestamp.field": "t" })],
    plain,
    { value: { t: "time 1000" } },
    { value: { t: "int64 1000" } },
  ],
  [
    [convert("big", "Timestamp", { "unix.precision": "microseconds" })],
    plain,
    { value: { big: "time 1767272400.12" } },
    { value: { big: "time 1767272400" } },
  ],
  [[kafka("MaskField$Value", { fields: "id" })], tombstone, { value: null }, "bad"],
  [
    [kafka("MaskField$Value", { fields: "price" })],
    typed,
    { value: { price: "decimal 0.00" } },
    { value: { price: "decimal 0" } },
  ],
  [[kafka("Flatten$Value")], typed, { value: { counts: { x: "int32 1" } } }, "bad"],
  [[kafka("ValueToKey", { fields: "id" })], tombstone, { value: null }, "bad"],
  [[kafka("SetSchemaMetadata$Value", { "schema.name": "Order" })], sparse, { value: { id: "int64 1" } }, "bad"],
  [
    [iceberg("MongoDebeziumTransform")],
    mongoEvent("d", null, null),
    { value: { before: { _id: "string 596e275826f08b2730779e1f" } } },
    "bad",
  ],
];
