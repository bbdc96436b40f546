// One physical schema for a stream, whatever deletes do to its batches and whatever the files say of themselves.
import * as arrow from "apache-arrow";
import { describe, expect, test } from "vitest";
import { IcebergTable } from "../../support/iceberg.js";
import { column, ID, list, map, withIds } from "../../support/parquet.js";
import { collect, openInMemory, range } from "../../support/stores.js";

const STORED = [ID, column(2, "tags", list(3, "string")), column(4, "grid", map(5, "string", list(7, list(8, "int"))))];
const ADDED = [column(9, "late", list(10, "uuid")), column(11, "place", "geography(OGC:CRS84, karney)")];
const row = (id) => ({ id, tags: [[`t${id}`, null], [], null][id % 3], grid: { k: [[id], null] } });

function storedSchema(Outer, Inner) {
  const of = (List, type) => new List(new arrow.Field("item", type, true));
  const entries = new arrow.Struct([
    new arrow.Field("key", new arrow.Utf8()),
    new arrow.Field("value", of(Outer, of(Inner, new arrow.Int32())), true),
  ]);
  const types = {
    id: new arrow.Int32(),
    tags: of(Inner, new arrow.Utf8()),
    grid: new arrow.Map_(new arrow.Field("entries", entries), true),
  };
  const schema = new arrow.Schema(Object.entries(types).map(([name, type]) => new arrow.Field(name, type, true)));
  return {
    kvMetadata: [
      { key: "ARROW:schema", value: Buffer.from(arrow.tableToIPC(new arrow.Table(schema))).toString("base64") },
    ],
  };
}

function shape({ name, nullable, metadata, type }) {
  return { name, nullable, metadata: [...metadata], ...typeShape(type) };
}

function typeShape({ typeId, keysSorted, children }) {
  return { typeId, keysSorted, children: (children ?? []).map(shape) };
}

function listKinds({ typeId, children }) {
  return [
    ...([arrow.Type.List, arrow.Type.LargeList].includes(typeId) ? [typeId] : []),
    ...children.flatMap(listKinds),
  ];
}

/** Checks that the buffers are those that the type promises. */
function validate(data, type) {
  expect(typeShape(data.type)).toEqual(typeShape(type));
  if (data.valueOffsets) {
    expect(data.valueOffsets).toBeInstanceOf(type.typeId === arrow.Type.LargeList ? BigInt64Array : Int32Array);
    expect(data.valueOffsets).toHaveLength(data.length + 1);
    expect(Number(data.valueOffsets.at(-1))).toBe((data.children[0] ?? data.values).length);
  }
  for (const [at, child] of data.children.entries()) validate(child, type.children[at].type);
}

const DELETIONS = {
  "the first row": [0],
  "a row of the second batch": [5],
  "a delete that matches nothing": [1000],
  "the whole first batch": range(0, 4),
  "all rows": range(0, 10),
  "an empty split": [],
};
const LAYOUTS = {
  list: [false, storedSchema(arrow.List, arrow.List)],
  "large list": [true, storedSchema(arrow.LargeList, arrow.LargeList)],
  "a stored mixture": [false, storedSchema(arrow.LargeList, arrow.List)],
};

describe.each(Object.entries(DELETIONS))("%s", (name, positions) => {
  describe.each([
    ["all columns", undefined],
    ["pruned", ["late", "grid"]],
  ])("%s", (_, select) => {
    test.each(Object.entries(LAYOUTS))("%s", async (_, [largeLists, layout]) => {
      const ids = name === "an empty split" ? [] : range(0, 10);
      const table = new IcebergTable(STORED, { version: 3 });
      const data = table.data(ids.map(row), { layout });
      table
        .commit([data, table.positionDeletes([...positions, 2000].map((position) => [data, position]))])
        .evolve([...STORED, ...ADDED]);
      const opened = await openInMemory(table.files);
      const scan = opened.scan({ select, largeLists, batchSize: 4 });
      const declared = (await scan.schema()).fields.map(shape);
      expect(new Set(declared.flatMap(listKinds))).toEqual(
        new Set([largeLists ? arrow.Type.LargeList : arrow.Type.List]),
      );

      const batches = [];
      for await (const batch of scan) {
        batches.push(batch);
        expect((await scan.schema()).fields.map(shape)).toEqual(declared);
      }
      const overIpc = arrow.tableFromIPC(Buffer.concat(await collect(scan.encode("arrow"))));
      await opened.close();
      const schema = await scan.schema();
      for (const stream of [schema, overIpc.schema, ...batches.map((batch) => batch.schema)])
        expect(stream.fields.map(shape)).toEqual(declared);
      for (const batch of batches) validate(batch.data, new arrow.Struct(schema.fields));
      const expected = ids.filter((id) => !positions.includes(id)).map((id) => [row(id).grid, null]);
      for (const rows of [batches.flatMap((batch) => batch.toArray()), overIpc.toArray()]) {
        expect(JSON.parse(JSON.stringify(rows.map(({ grid, late }) => [grid, late])))).toEqual(expected);
      }
    });
  });
});

test("fields carry their ids and extensions, and each schema is a copy of its own", async () => {
  const scan = (await openInMemory(new IcebergTable(ADDED, { version: 3 }).files)).scan();
  (await scan.schema()).fields[0].type.children[0].metadata.clear();
  const [late, place] = (await scan.schema()).fields;
  expect(Object.fromEntries(late.type.children[0].metadata)).toMatchObject({
    "PARQUET:field_id": "10",
    "ARROW:extension:name": "arrow.uuid",
  });
  expect(place.metadata.get("ARROW:extension:metadata")).toBe('{"crs":"OGC:CRS84","edges":"karney"}');
  expect((await scan.toArrow()).schema.names).toEqual(["late", "place"]);
});

test("no columns still give the live row count", async () => {
  const table = new IcebergTable([ID]).append(withIds([1, 2, 3]));
  const scan = (await openInMemory(table.commit([table.equalityDeletes([ID], withIds([2]))]).files)).scan({
    select: [],
  });
  expect((await collect(scan)).map((batch) => [batch.numRows, batch.numCols])).toEqual([[2, 0]]);
  expect([await collect(scan.rows()), (await scan.toArrow()).numRows]).toEqual([[{}, {}], 2]);
});
