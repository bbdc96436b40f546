// How Hive's metastore, and Glue after it, describe a table and a database.
import type { DataType } from "../../base/data-type.ts";
import { isNested, typeName } from "../../base/data-type.ts";
import type { Field } from "../../base/field.ts";
import { type LakeError, unsupported } from "../../base/lake-error.ts";
import type { TableMetadata } from "../../formats/iceberg/metadata.ts";
import { parseSchema } from "../../formats/iceberg/schema.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import type { NamespaceProperties } from "../backend.ts";
import type { Name } from "../table-name.ts";
import { formatName } from "../table-name.ts";
import type { Pointer } from "./pointer-store.ts";

const HIVE_TYPES: Readonly<Record<string, string>> = {
  int: "int",
  long: "bigint",
  float: "float",
  double: "double",
  boolean: "boolean",
  date: "date",
  binary: "binary",
};

/** Only for people and tools that look at the catalog. Engines take the schema from the metadata file. */
export function hiveType(type: DataType): string {
  if (!isNested(type)) {
    if (type.kind === "decimal") return `decimal(${type.precision},${type.scale})`;
    return type.kind === "timestamp"
      ? "timestamp"
      : type.kind === "fixed"
        ? "binary"
        : (HIVE_TYPES[typeName(type)] ?? "string");
  }
  const parts = type.children.map((child) => (type.kind === "struct" ? `${child.name}:` : "") + hiveType(child.type));
  return `${type.kind === "list" ? "array" : type.kind}<${parts.join()}>`;
}

export function currentFields({ schemas, currentSchemaId }: TableMetadata): Field[] {
  return parseSchema(schemas.get(currentSchemaId));
}

export function icebergParameters({ file }: TableMetadata, previous: string | undefined): Record<string, string> {
  return { table_type: "ICEBERG", metadata_location: file, ...(previous && { previous_metadata_location: previous }) };
}

/** Nothing for any other kind of table. Spark keeps a Delta table's real location among its SerDe's parameters. */
export function pointerIn(
  parameters: NamespaceProperties,
  location: string | undefined,
  serde: NamespaceProperties,
): Pointer | undefined {
  const kinds = ["table_type", "spark.sql.sources.provider", "classification"].map((key) =>
    parameters[key]?.toLowerCase(),
  );
  if (kinds[0] === "iceberg" && parameters.metadata_location) return { metadataFile: parameters.metadata_location };
  const deltaLocation = serde.path ?? location;
  return kinds.includes("delta") && deltaLocation ? { deltaLocation } : undefined;
}

export function notLakeTable(name: Name): LakeError {
  return unsupported(
    `${formatName(name)} is neither an Iceberg nor a Delta table; \`add-files --create\` makes one of Parquet files`,
  );
}

/** These catalogs have one level of namespaces. */
export function databaseOf(namespace: Name): string {
  if (namespace.length !== 1)
    throw invalidArgument(`this catalog's names are like database.table, and ${formatName(namespace)} is no database`);
  return namespace[0]!;
}

/** A database has two of a namespace's properties as fields of its own. */
export function databaseProperties(
  comment: unknown,
  location: unknown,
  parameters: NamespaceProperties,
): NamespaceProperties {
  return {
    ...parameters,
    ...(Boolean(comment) && { comment: String(comment) }),
    ...(Boolean(location) && { location: String(location) }),
  };
}
