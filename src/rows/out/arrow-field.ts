import { type DataType, DEFAULT_CRS, isVariant } from "../../base/data-type.ts";
import { childrenOf, type Field } from "../../base/field.ts";

const EXTENSION_NAME = "ARROW:extension:name";
const EXTENSION_METADATA = "ARROW:extension:metadata";

function extensionOf(type: DataType): [name: string, metadata: string] | undefined {
  if (isVariant(type)) return ["arrow.parquet.variant", ""];
  if (type.kind === "uuid") return ["arrow.uuid", ""];
  if (type.kind !== "geometry") return undefined;
  return ["geoarrow.wkb", JSON.stringify({ crs: type.crs || DEFAULT_CRS, edges: type.edges })];
}

export function arrowMetadata({ id, type }: Field): Map<string, string> {
  const metadata = new Map<string, string>();
  const extension = extensionOf(type);
  if (id !== undefined) metadata.set("PARQUET:field_id", String(id));
  if (extension) metadata.set(EXTENSION_NAME, extension[0]).set(EXTENSION_METADATA, extension[1]);
  return metadata;
}

/** Arrow puts a struct between a map and its key and value. */
export function arrowChildren(field: Field): readonly Field[] {
  const children = childrenOf(field);
  return field.type.kind === "map"
    ? [{ key: 0, name: "entries", nullable: false, type: { kind: "struct", children } }]
    : children;
}

export const ARROW_TIME_UNITS = { ms: 1, us: 2, ns: 3 } as const;
export const ARROW_PRECISIONS = { 2: 0, 4: 1, 8: 2 } as const;

export function widenOffsets(offsets: Int32Array): BigInt64Array {
  const halves = new Int32Array(offsets.length * 2);
  for (let at = 0; at < offsets.length; at++) halves[at * 2] = offsets[at]!;
  return new BigInt64Array(halves.buffer);
}
