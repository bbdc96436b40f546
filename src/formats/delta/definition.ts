import { LONG } from "../../base/data-type.ts";
import { type Field, findByName } from "../../base/field.ts";
import { corrupt, decodingFile, unsupported } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import { asArray, asString, asStrings, own } from "../../base/shape.ts";
import { asMap } from "./actions.ts";
import { checkProtocol, type Protocol } from "./features.ts";
import type { LogState, Sourced } from "./log-state.ts";
import { type MappingMode, mappingModeOf, parseSchema, type Spelling } from "./schema.ts";

export const ROW_ID_COLUMN = "delta.rowTracking.materializedRowIdColumnName";
export const ROW_VERSION_COLUMN = "delta.rowTracking.materializedRowCommitVersionColumnName";

/** What a version's protocol and metadata say. */
export interface Definition {
  readonly protocol: Protocol;
  readonly properties: ReadonlyMap<string, string>;
  readonly mode: MappingMode;
  readonly fields: readonly Field[];
  readonly spellings: ReadonlyMap<number, Spelling>;
  readonly partitionFields: readonly Field[];
  /** The hidden fields of row tracking, if that is enabled. */
  readonly lineage: { readonly rowId: Field; readonly lastUpdated: Field } | undefined;
}

export function configurationOf({ metadata }: Pick<LogState, "metadata">): Map<string, string> {
  return decodingFile(metadata.source, () =>
    asStrings(asMap(metadata.action.configuration, "the configuration"), "the configuration"),
  );
}

export function isOn(properties: ReadonlyMap<string, string>, name: string): boolean {
  return properties.get(name)?.toLowerCase() === "true";
}

function findPartitionField(fields: readonly Field[], name: unknown): Field {
  const found = findByName(fields, asString(name, "a partition column"));
  if (found.length !== 1) throw corrupt(`the partition column ${String(name)} is not in the schema`);
  return found[0]!;
}

function lineageOf(properties: ReadonlyMap<string, string>): Definition["lineage"] {
  const [rowId, lastUpdated] = [ROW_ID_COLUMN, ROW_VERSION_COLUMN].map((name) => properties.get(name));
  if (!isOn(properties, "delta.enableRowTracking") || !rowId || !lastUpdated) return undefined;
  return {
    rowId: { key: -10, name: "_row_id", physicalName: rowId, type: LONG, nullable: true },
    lastUpdated: { key: -11, name: "_row_commit_version", physicalName: lastUpdated, type: LONG, nullable: true },
  };
}

const definitions = new WeakMap<Sourced, WeakMap<Sourced, Definition>>();

/** Refuses a version that cannot be read. The same actions give the very same fields, which writers rely on. */
export function definitionOf(state: Pick<LogState, "protocol" | "metadata">, isRatified: boolean): Definition {
  const protocol = decodingFile(state.protocol.source, () => checkProtocol(state.protocol.action, isRatified));
  const byProtocol = remember(definitions, state.metadata, () => new WeakMap());
  return remember(byProtocol, state.protocol, () => parseDefinition(protocol, state.metadata));
}

function parseDefinition(protocol: Protocol, metadata: Sourced): Definition {
  const { action, source } = metadata;
  return decodingFile(source, () => {
    const provider = own(action.format, "provider") ?? "parquet";
    if (provider !== "parquet") throw unsupported(`data files in the format ${String(provider)} are not supported`);
    const properties = configurationOf({ metadata });
    const schemaText = asString(action.schemaString, "the schemaString");
    const mode = mappingModeOf(properties, schemaText, protocol.supportsColumnMapping);
    const { fields, spellings } = parseSchema(schemaText, mode);
    const partitionFields = asArray(action.partitionColumns ?? [], "partitionColumns").map((name) =>
      findPartitionField(fields, name),
    );
    return { protocol, properties, mode, fields, spellings, partitionFields, lineage: lineageOf(properties) };
  });
}
