import { DEFAULT_CRS, isNested, type PrimitiveType, typeName, widthOf } from "../../../base/data-type.ts";
import { childrenOf, type Field, type FieldPath, leafOf, pathName } from "../../../base/field.ts";
import { unsupported } from "../../../base/lake-error.ts";
import { checkLimit, LIMITS } from "../../../base/limits.ts";
import { PhysicalType } from "../../reader/physical-type.ts";
import { ConvertedType, Repetition, type SchemaElement } from "../format.ts";
import { EDGES, physicalWidth } from "../leaf-type.ts";

/** A field on the way to a leaf. Each of `optional` and `repeated` adds a definition level. */
export interface Step {
  /** Which child of the column before it. */
  readonly child: number;
  /** The path so far, for errors. */
  readonly name: string;
  readonly optional: boolean;
  readonly repeated: boolean;
}

/** What encoding a leaf takes, as plain data. */
export interface Leaf {
  readonly key: number;
  readonly steps: readonly Step[];
  readonly pathInSchema: string[];
  readonly type: PrimitiveType;
  readonly physical: PhysicalType;
  /** Bytes of a physical value, or 0 for a byte array. */
  readonly width: number;
  readonly maxDefinition: number;
  readonly maxRepetition: number;
}

export interface FileSchema {
  readonly elements: SchemaElement[];
  readonly leaves: readonly Leaf[];
}

type Annotation = Omit<SchemaElement, "name">;

const { BOOLEAN, INT32, INT64, FLOAT, DOUBLE, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY } = PhysicalType;

const GROUPS = {
  struct: {},
  list: { logicalType: { list: {} }, convertedType: ConvertedType.LIST },
  map: { logicalType: { map: {} }, convertedType: ConvertedType.MAP },
} satisfies Record<string, Annotation>;
const VARIANT: Annotation = { logicalType: { variant: { specificationVersion: 1 } } };
const CLOCKS = {
  time: { ms: ConvertedType.TIME_MILLIS, us: ConvertedType.TIME_MICROS, ns: undefined },
  timestamp: { ms: ConvertedType.TIMESTAMP_MILLIS, us: ConvertedType.TIMESTAMP_MICROS, ns: undefined },
};

function fixed(typeLength: number): Annotation {
  return { type: FIXED_LEN_BYTE_ARRAY, typeLength };
}

function decimalStorage(precision: number): Annotation {
  if (precision <= 18) return { type: precision <= 9 ? INT32 : INT64 };
  return fixed(Math.ceil((precision * Math.log2(10) + 1) / 8));
}

/** `undefined` if Parquet has no such type. */
function annotate(type: PrimitiveType): Annotation | undefined {
  const integer = { type: widthOf(type) === 8 ? INT64 : INT32 };
  switch (type.kind) {
    case "null":
      return { type: INT32, logicalType: { unknown: {} } };
    case "boolean":
      return { type: BOOLEAN };
    case "integer": {
      const { bytes, signed } = type;
      if (signed && bytes >= 4) return integer;
      const convertedType = (signed ? ConvertedType.INT_8 : ConvertedType.UINT_8) + Math.log2(bytes);
      return { ...integer, convertedType, logicalType: { integer: { bitWidth: bytes * 8, isSigned: signed } } };
    }
    case "float":
      return type.bytes === 2
        ? { ...fixed(2), logicalType: { float16: {} } }
        : { type: type.bytes === 4 ? FLOAT : DOUBLE };
    case "decimal": {
      const decimal = { precision: type.precision, scale: type.scale };
      if (decimal.scale < 0 || decimal.scale > decimal.precision) return undefined;
      return {
        ...decimalStorage(type.precision),
        ...decimal,
        convertedType: ConvertedType.DECIMAL,
        logicalType: { decimal },
      };
    }
    case "date":
      return { ...integer, convertedType: ConvertedType.DATE, logicalType: { date: {} } };
    case "time":
    case "timestamp": {
      const clock = { isAdjustedToUtc: "utc" in type && type.utc, unit: { [type.unit]: {} } };
      return { ...integer, convertedType: CLOCKS[type.kind][type.unit], logicalType: { [type.kind]: clock } };
    }
    case "string":
      return { type: BYTE_ARRAY, convertedType: ConvertedType.UTF8, logicalType: { string: {} } };
    case "binary":
      return { type: BYTE_ARRAY };
    case "uuid":
      return { ...fixed(16), logicalType: { uuid: {} } };
    case "fixed":
      return type.bytes > 0 ? fixed(type.bytes) : undefined;
    case "geometry": {
      const crs = type.crs === DEFAULT_CRS ? undefined : type.crs;
      if (!type.edges) return { type: BYTE_ARRAY, logicalType: { geometry: { crs } } };
      const algorithm = EDGES.indexOf(type.edges);
      return algorithm < 0 ? undefined : { type: BYTE_ARRAY, logicalType: { geography: { crs, algorithm } } };
    }
    case "unreadable":
      return undefined;
  }
}

/** The footer's schema and each leaf's levels. One walk decides both, so that they cannot disagree. */
export function fileSchema(fields: readonly Field[]): FileSchema {
  if (fields.length === 0) throw unsupported("a Parquet file needs at least one column");
  const elements: SchemaElement[] = [{ name: "schema", numChildren: fields.length }];
  const leaves: Leaf[] = [];

  const visit = (path: FieldPath, child: number, above: readonly Step[], groups: readonly string[]): void => {
    const field = leafOf(path);
    const { type } = field;
    const parent = path.at(-2)?.type;
    const fixedName =
      parent?.kind === "list" ? "element" : parent?.kind === "map" ? ["key", "value"][child] : undefined;
    const name = fixedName ?? field.physicalName ?? field.name;
    const optional = fixedName !== "key" && (field.nullable || type.kind === "null");
    const repeated = type.kind === "list" || type.kind === "map";
    const steps = [...above, { child, name: pathName(path), optional, repeated }];
    const pathInSchema = [...groups, name];
    checkLimit("the nesting of the schema", pathInSchema.length, LIMITS.nestingDepth);

    const annotation = isNested(type) ? (type.variant ? VARIANT : GROUPS[type.kind]) : annotate(type);
    const children = childrenOf(field);
    if (!annotation || (isNested(type) && children.length === 0)) {
      throw unsupported(`column ${pathName(path)} is of type ${typeName(type)}, which Parquet cannot hold`);
    }
    const element: SchemaElement = {
      ...annotation,
      name,
      repetition: optional ? Repetition.OPTIONAL : Repetition.REQUIRED,
      numChildren: repeated ? 1 : children.length || undefined,
      fieldId: parent && "variant" in parent && parent.variant ? undefined : field.id,
    };
    elements.push(element);
    if (repeated) {
      const wrapper = type.kind === "list" ? "list" : "key_value";
      elements.push({ name: wrapper, repetition: Repetition.REPEATED, numChildren: children.length });
      pathInSchema.push(wrapper);
    }
    for (const [at, item] of children.entries()) visit([...path, item], at, steps, pathInSchema);
    if (isNested(type)) return;
    const maxRepetition = steps.filter((step) => step.repeated).length;
    const maxDefinition = maxRepetition + steps.filter((step) => step.optional).length;
    const storage = { physical: element.type!, width: physicalWidth(element) };
    leaves.push({ key: field.key, steps, pathInSchema, type, ...storage, maxDefinition, maxRepetition });
  };

  for (const [at, field] of fields.entries()) visit([field], at, [], []);
  return { elements, leaves };
}
