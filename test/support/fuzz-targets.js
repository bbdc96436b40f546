// Each target gives sound files that we generate, and a function that reads them and gives back what a user would see.
import { Table, tableToIPC, Utf8View, vectorFromArray } from "apache-arrow";
import avro from "avsc";
import { createTable, memoryStorage, openPuffin, openTable, readInput } from "../../src/api/index.ts";
import { VARIANT } from "../../src/base/data-type.ts";
import { buildColumn } from "../../src/columns/build-column.ts";
import { parseFilter } from "../../src/expr/parse-filter.ts";
import { parseSchemaText } from "../../src/expr/parse-schema.ts";
import { encodeVariant } from "../../src/files/codecs/variant-encoder.ts";
import { decodeVector } from "../../src/files/puffin/deletion-vector.ts";
import { variantTextReader } from "../../src/files/text/variant-reader.ts";
import { toInput } from "../../src/rows/in/to-input.ts";
import { IcebergTable, intMetrics, LOCATION, partitionField } from "./iceberg.js";
import { request, streamOf } from "./inputs.js";
import { literals, orcFile, zigzag } from "./orc.js";
import { column, ID, list, map, parquet, struct, withIds } from "./parquet.js";
import { collect, MemoryStorage, ROOT, range } from "./stores.js";
import { puffin, vectorContent } from "./vectors.js";

const SCHEMA =
  "id int, s string, d decimal(20, 2), at timestamptz, xs list<struct<a: double, b: boolean>>, m map<string, long>";
const ROWS = range(0, 12).map((id) => ({
  id,
  s: id % 4 ? `text ${id % 3}` : null,
  d: `${id}.25`,
  at: "2026-01-31T12:00:00Z",
  xs: range(0, id % 3).map((a) => ({ a, b: a > 0 })),
  m: new Map([["k", id]]),
}));
const POSITIONS = [1, 5, ...range(70_000, 70_050), 2 ** 33];
/** A few bytes may rightly stand for more rows than there is time to read. */
const SCAN = { limit: 2000, threads: 1, cache: false };

const one = (bytes) => new Map([["file", Buffer.from(bytes)]]);
const encoded = async (rows, format = "arrow") => Buffer.concat(await collect(rows.encode(format)));
const scanOf = (location, options) => async (files) =>
  encoded((await openTable(location, { storage: new MemoryStorage(files) })).scan({ ...SCAN, ...options }));
const parquetTarget = (bytes, where) => ({ files: one(bytes), read: scanOf(`${ROOT}/file`, { where }) });
const textTarget = (text, parse) => ({ files: one(text), read: (files) => void parse(files.get("file").toString()) });

function inputTarget(bytes, name) {
  async function read(files) {
    const input = toInput(readInput(files.get("file"), { name }));
    const fields = await input.describe([], request);
    for await (const batch of input.batches(fields, request))
      return encoded(streamOf(fields, batch.rows <= SCAN.limit ? [batch] : []));
  }
  return { files: one(bytes), read };
}

async function ownTable(options) {
  const storage = memoryStorage();
  const table = await createTable(ROOT, { schema: SCHEMA, from: ROWS, storage, ...options });
  const filesUnder = async (folder) => {
    const found = [];
    for (const entry of await storage.list(folder)) {
      const path = `${folder}/${entry.name}`;
      found.push(
        ...(entry.folder
          ? await filesUnder(path)
          : [[path.slice(ROOT.length + 1), Buffer.from(await storage.read(path, 0, entry.size))]]),
      );
    }
    return found;
  };
  return { table, files: async () => new Map(await filesUnder(ROOT)) };
}

/** Every other use of a table's metadata. One refusal must not hide what the later uses do. */
async function useTable(files) {
  const storage = memoryStorage();
  for (const [name, bytes] of files) await storage.putIfAbsent(`${ROOT}/${name}`, new Uint8Array(bytes), {});
  const table = await openTable(ROOT, { storage, onWarning() {} });
  const uses = [
    () => table.info(),
    ...["history", "fields", "files"].map((listing) => () => encoded(table[listing](), "jsonl")),
    () => encoded(table.changes({ from: "start", threads: 1 }), "jsonl"),
    async () => void (await table.check({ threads: 1 })),
    () => table.append([{ id: 99 }], { threads: 1 }),
    () => table.delete({ where: "id = 3", threads: 1 }),
    () => table.expire({ olderThan: "0s" }),
  ];
  const errors = [];
  for (const use of uses) await (async () => use())().catch((error) => errors.push(error));
  if (errors.length > 0)
    throw errors.find(({ name, code }) => name !== "LakeError" || code === "internal") ?? errors[0];
}

async function usesTarget(options, changed) {
  const { table, files } = await ownTable({
    partitionBy: "s",
    schema: "id int, s string",
    from: undefined,
    ...options,
  });
  await table.append([1, 2, 3].map((id) => ({ id, s: "a" })));
  await table.delete({ where: "id = 1" });
  return { files: await files(), changed, read: useTable };
}

async function ownParquet(codec) {
  const { files } = await ownTable({ tableFormat: "delta", properties: { "delta.parquet.compression.codec": codec } });
  return parquetTarget([...(await files())].find(([name]) => name.endsWith(".parquet"))[1], "id > 0");
}

/** The only data file of a table, in which its column `x` is found by name. */
function dataTarget(format, bytes, rows, children) {
  const names = (id, name, fields) => ({ "field-id": id, names: [name], fields });
  const mapping = [
    names(1, "x", [
      names(
        2,
        "element",
        children.map(({ id, name }) => names(id, name)),
      ),
    ]),
  ];
  const table = new IcebergTable([column(1, "x", list(2, struct(...children)))], {
    properties: { "schema.name-mapping.default": JSON.stringify(mapping) },
  });
  table.commit([{ ...table.data([]), file_path: `${LOCATION}/file`, file_format: format, record_count: rows }]);
  return { files: table.files.set("file", bytes), changed: /^file$/, read: scanOf(ROOT) };
}

function orcTarget() {
  const runs = Buffer.from("8e132b2107d01e00147028323c46505a646e78828c96a0aab4befce8c6090402224242460a2710", "hex");
  const all = [32, 0xff];
  const bytes = orcFile(3, [
    { kind: "list", children: [2], present: [255, 0b1010_0000], length: literals([30, 5]) },
    { kind: "struct", children: [3, 4, 5, 6, 7], names: ["n", "s", "d", "at", "b"], present: all },
    { kind: "long", v2: true, data: runs },
    { kind: "string", entries: 2, dictionary: "abc", length: literals([1, 2]), data: [32, 0, 1] },
    {
      kind: "decimal",
      precision: 20,
      scale: 2,
      data: range(0, 35).flatMap((at) => zigzag((-3) ** (at % 30))),
      secondary: [32, 0, 2],
    },
    { kind: "timestamp", data: [32, 1, 9], secondary: [32, 0, 10] },
    { kind: "boolean", data: all },
  ]);
  const types = { n: "long", s: "string", d: "decimal(20, 2)", at: "timestamp", b: "boolean" };
  return dataTarget(
    "ORC",
    bytes,
    3,
    Object.entries(types).map(([name, type], at) => column(3 + at, name, type)),
  );
}

function avroTarget() {
  const record = (name, types) => ({
    type: "record",
    name,
    fields: Object.entries(types).map(([key, type]) => ({ name: key, type })),
  });
  const item = record("item", {
    n: "long",
    s: ["null", "string"],
    m: { type: "map", values: "double" },
    skipped: "bytes",
  });
  const schema = record("row", { x: ["null", { type: "array", items: item }] });
  const encode = (type, value) => avro.Type.forSchema(type).toBuffer(value);
  const items = range(0, 6).map((n) => ({
    n: n * 1e9,
    s: n % 2 ? "text" : null,
    m: { k: n },
    skipped: Buffer.alloc(n),
  }));
  const body = Buffer.concat([items, null, []].map((x) => encode(schema, { x })));
  const meta = encode({ type: "map", values: "string" }, { "avro.schema": JSON.stringify(schema) });
  const sync = Buffer.alloc(16, 7);
  const bytes = Buffer.concat([Buffer.from("Obj\x01"), meta, sync, encode("int", 3), encode("bytes", body), sync]);
  return dataTarget("AVRO", bytes, 3, [
    column(3, "n", "long"),
    column(4, "s", "string"),
    column(5, "m", map(6, "string", "double")),
  ]);
}

export const TARGETS = {
  "plain Parquet": () => ownParquet("uncompressed"),
  "zstd Parquet": () => ownParquet("zstd"),
  "another writer's Parquet": () => {
    const fields = [ID, column(2, "s", "string"), column(3, "f", "double"), column(4, "xs", list(5, "int"))];
    const rows = range(0, 60).map((id) => ({ id, s: `prefix ${id}`, f: id / 3, xs: id % 3 ? [id, null] : null }));
    const encodings = { id: "DELTA_BINARY_PACKED", s: "DELTA_BYTE_ARRAY", f: "BYTE_STREAM_SPLIT" };
    return parquetTarget(
      parquet(fields, rows, {
        pageSize: 200,
        each: (name) => ({ encoding: encodings[name], columnIndex: true, offsetIndex: true }),
      }),
      "id > 20",
    );
  },
  ORC: orcTarget,
  Avro: avroTarget,
  "Iceberg metadata": () => {
    const table = new IcebergTable([ID], { version: 3, specs: [[partitionField(1, "part", "truncate[10]")]] });
    const data = table.data(withIds([1, 2, 3]), { partition: { part: 0 }, ...intMetrics([ID], withIds([1, 2, 3])) });
    const { files } = table.commit([data, ...table.vectors([[data, [0]]])]);
    return { files, changed: /avro$|v2.metadata|puffin$/, read: scanOf(ROOT, { where: "id > 0" }) };
  },
  "a Delta log": async () => {
    const properties = {
      "delta.enableDeletionVectors": true,
      "delta.columnMapping.mode": "id",
      "delta.checkpointInterval": 2,
    };
    const { table, files } = await ownTable({ tableFormat: "delta", properties });
    for (const id of [1, 2]) await table.delete({ where: `id = ${id}` });
    await table.alter({ renameColumn: "s", to: "t" });
    return {
      files: await files(),
      changed: /3.json$|checkpoint.parquet$|bin$/,
      read: scanOf(ROOT, { where: "id > 0", select: ["t"] }),
    };
  },
  "uses of Iceberg metadata": () => usesTarget({}, /v3.metadata.json$|avro$/),
  "uses of a Delta log": () =>
    usesTarget({ tableFormat: "delta", properties: { "delta.enableDeletionVectors": true } }, /json$/),
  Puffin: () => ({
    files: one(puffin([["data.parquet", POSITIONS]]).bytes),
    read: async (files) => encoded((await openPuffin(`${ROOT}/file`, { storage: new MemoryStorage(files) })).vectors()),
  }),
  Roaring: () => ({
    files: one(vectorContent(POSITIONS)),
    read: (files) => Buffer.from(decodeVector(new Uint8Array(files.get("file")), POSITIONS.length).toLongs()),
  }),
  variant: () => ({
    files: new Map(
      Object.entries(encodeVariant({ a: ROWS.slice(0, 3), n: 10n ** 20n, at: new Date(0), t: "x".repeat(70) })).map(
        ([name, bytes]) => [name, Buffer.from(bytes)],
      ),
    ),
    read: (files) =>
      Buffer.from(variantTextReader(buildColumn(VARIANT, [[files.get("metadata"), files.get("value")]]))(0)),
  }),
  "a filter": () => {
    const fields = parseSchemaText(SCHEMA);
    const text = `NOT (id IN (1, -2e3) OR "s" LIKE 'a%_' ESCAPE '!') AND d BETWEEN 1.5 AND 9e9 AND at > TIMESTAMP '2026-01-31 12:00:00.5+02:00' OR xs IS NULL`;
    return textTarget(text, (where) => parseFilter(where, { fields, hidden: [] }));
  },
  "a schema": () =>
    textTarget(
      `${SCHEMA}, "a b" fixed(3) not null default X'0aff00' comment 'c', g geography('a', 'b'), n float default 1e3`,
      parseSchemaText,
    ),
  CSV: () =>
    inputTarget('id,name,total,day\r\n1,"Zoë ""€""",1234.50,2026-01-31\r\n2,,-1e3,2026-02-01T12:00:00Z\r\n', "a.csv"),
  "JSON Lines": () =>
    inputTarget(
      '{"id":1,"s":"\\u00e9\\n","xs":[{"a":1.5e3,"b":null}]}\n{"id":9007199254740993,"o":{"t":true},"xs":[]}\n',
      "a.jsonl",
    ),
  "Arrow IPC file": async () =>
    inputTarget(tableToIPC(await (await ownTable({ tableFormat: "delta" })).table.scan().toArrow(), "file"), "a.arrow"),
  "Arrow IPC with a dictionary and views": () => {
    const texts = ["short", null, "long enough for a buffer of its own", "short"];
    const table = new Table({ coded: vectorFromArray(texts), viewed: vectorFromArray(texts, new Utf8View()) });
    return inputTarget(tableToIPC(table), "a.arrow");
  },
  "Arrow IPC": async () =>
    inputTarget(await encoded((await ownTable({ tableFormat: "delta" })).table.scan()), "a.arrow"),
};
