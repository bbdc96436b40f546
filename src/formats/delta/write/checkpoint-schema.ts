import { BOOLEAN, type DataType, INT, isNested, LONG, STRING } from "../../../base/data-type.ts";
import { type Field, type FieldPath, field, leafOf, listOf, mapOf } from "../../../base/field.ts";
import type { Value } from "../../../base/scalar.ts";
import { fitsType } from "../../../base/scalar-range.ts";
import { parseScalar } from "../../../base/scalar-text.ts";
import { isObject, own } from "../../../base/shape.ts";
import { type Definition, isOn } from "../definition.ts";
import { hasBounds, statsColumns } from "./stats-text.ts";
import { supports } from "./writer-features.ts";

const TEXT_MAP = mapOf(STRING, STRING);

/** Parts without a type are left out, and so is a struct with no parts. */
function struct(parts: Iterable<readonly [string, DataType | undefined | false]>): DataType | undefined {
  const children = [...parts].flatMap(([name, type]) => (type ? [field(name, type)] : []));
  return children.length > 0 ? { kind: "struct", children } : undefined;
}

function record(parts: Record<string, DataType | undefined | false>): DataType {
  return struct(Object.entries(parts))!;
}

/** The tree of the columns, under their physical names. */
function mirror(paths: readonly FieldPath[], typeOf: (leaf: Field) => DataType): DataType | undefined {
  return struct(
    [...new Set(paths.map(([first]) => first!))].map((top) => {
      const inner = paths.filter((path) => path[0] === top && path.length > 1).map((path) => path.slice(1));
      return [top.physicalName ?? top.name, inner.length > 0 ? mirror(inner, typeOf) : typeOf(top)];
    }),
  );
}

export function checkpointFields(definition: Definition, clustering: readonly (readonly string[])[]): readonly Field[] {
  const { properties, protocol, partitionFields } = definition;
  const isParsed = isOn(properties, "delta.checkpoint.writeStatsAsStruct");
  const columns = statsColumns(definition, clustering).filter((path) => leafOf(path).type.kind !== "null");
  const bounds = mirror(columns.filter(hasBounds), ({ type }) => type);
  const file = {
    path: STRING,
    partitionValues: TEXT_MAP,
    size: LONG,
    dataChange: BOOLEAN,
    deletionVector: record({
      storageType: STRING,
      pathOrInlineDv: STRING,
      offset: INT,
      sizeInBytes: INT,
      cardinality: LONG,
    }),
    baseRowId: LONG,
    defaultRowCommitVersion: LONG,
  };
  const actions = record({
    txn: record({ appId: STRING, version: LONG, lastUpdated: LONG }),
    add: record({
      ...file,
      modificationTime: LONG,
      tags: TEXT_MAP,
      clusteringProvider: STRING,
      stats: properties.get("delta.checkpoint.writeStatsAsJson")?.toLowerCase() !== "false" && STRING,
      partitionValues_parsed:
        isParsed &&
        mirror(
          partitionFields.filter(({ type }) => type.kind !== "null").map((part) => [part]),
          ({ type }) => type,
        ),
      stats_parsed:
        isParsed &&
        record({
          numRecords: LONG,
          minValues: bounds,
          maxValues: bounds,
          nullCount: mirror(columns, () => LONG),
          tightBounds: BOOLEAN,
        }),
    }),
    remove: record({ ...file, deletionTimestamp: LONG, extendedFileMetadata: BOOLEAN }),
    metaData: record({
      id: STRING,
      name: STRING,
      description: STRING,
      format: record({ provider: STRING, options: TEXT_MAP }),
      schemaString: STRING,
      partitionColumns: listOf(STRING),
      configuration: TEXT_MAP,
      createdTime: LONG,
    }),
    protocol: record({
      minReaderVersion: INT,
      minWriterVersion: INT,
      readerFeatures: listOf(STRING),
      writerFeatures: listOf(STRING),
    }),
    domainMetadata: record({ domain: STRING, configuration: STRING, removed: BOOLEAN }),
    ...(supports(protocol, "v2Checkpoint") && {
      checkpointMetadata: record({ version: LONG, tags: TEXT_MAP }),
      sidecar: record({ path: STRING, sizeInBytes: LONG, modificationTime: LONG, tags: TEXT_MAP }),
    }),
  });
  return isNested(actions) ? actions.children : [];
}

/** Part of an action as a value of its column. A statistic that its type cannot hold exactly is null. */
export function toValue(json: unknown, type: DataType): Value {
  if (json === undefined || json === null) return null;
  if (!isNested(type)) {
    if (json instanceof Uint8Array) return json;
    if (isObject(json)) return null;
    const value = parseScalar(String(json), type);
    return value !== undefined && fitsType(value, type) ? value : null;
  }
  const [first, second] = type.children;
  if (type.kind === "list") return (json as unknown[]).map((item) => toValue(item, first!.type));
  if (type.kind === "struct")
    return isObject(json) ? type.children.map(({ name, type: inner }) => toValue(own(json, name), inner)) : null;
  const entries = json instanceof Map ? [...json] : Object.entries(json);
  return entries.map(([key, value]) => [toValue(key, first!.type), toValue(value, second!.type)]);
}
