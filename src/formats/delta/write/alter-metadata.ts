// Alterations as new `metaData` and `protocol` actions.
import { isNested, typeName } from "../../../base/data-type.ts";
import { type Field, leafOf, pathName, pathsByKey, walkFields } from "../../../base/field.ts";
import { unsupported } from "../../../base/lake-error.ts";
import { asInteger } from "../../../base/shape.ts";
import { invalidArgument } from "../../../table/scan-options.ts";
import { checkNames } from "../../../table/write/new-fields.ts";
import { type Definition, definitionOf, isOn, ROW_ID_COLUMN, ROW_VERSION_COLUMN } from "../definition.ts";
import { physicalPath } from "../file-stats.ts";
import type { LogState } from "../log-state.ts";
import { mappingModeOf, parseSchema } from "../schema.ts";
import { conditionsOf } from "./row-rules.ts";
import { type Mapper, spellSchema } from "./spell-schema.ts";
import { checkProperty, FEATURE_PREFIX, MAPPING_MODE, MAX_COLUMN_ID, STATS_COLUMNS } from "./table-properties.ts";
import { checkWritable, findFeature, upgradedProtocol } from "./writer-features.ts";

/** Spark cannot write a column with one of these in its name, unless columns are mapped. */
const ODD_NAME = /[ ,;{}()\n\t=]/;
export const CHANGE_COLUMNS = ["_change_type", "_commit_version", "_commit_timestamp"];
const NEEDS_MAPPING = `first set the property ${MAPPING_MODE} to name`;

export function hasOddName(fields: readonly Field[]): boolean {
  return [...walkFields(fields)].some((path) => ODD_NAME.test(leafOf(path).name));
}

/** The state with these fields and properties, and with the protocol that they need. */
function redefine(
  state: LogState,
  before: Definition,
  fields: readonly Field[],
  properties: Map<string, string>,
  features: readonly string[] = [],
): LogState {
  const { action, source } = state.metadata;
  const isMapped = /^(name|id)$/i.test(properties.get(MAPPING_MODE) ?? "");
  let lastId = [...before.spellings.values()].reduce(
    (most, { field }) => Math.max(most, field.id ?? 0),
    asInteger(Number(properties.get(MAX_COLUMN_ID) ?? 0), MAX_COLUMN_ID),
  );
  // A new name follows from the id, so that files written before a commit is retried still match it.
  const map: Mapper = ({ name, physicalName }, isNew) => ({
    id: ++lastId,
    physicalName:
      isNew && physicalName === undefined
        ? `col-${String(action.id).slice(0, 24)}${lastId.toString(16).padStart(12, "0")}`
        : name,
  });
  const isSame = fields === before.fields && isMapped === (before.mode !== "none");
  const schemaString = isSame
    ? String(action.schemaString)
    : spellSchema(fields, before.spellings, isMapped ? map : undefined);
  if (isMapped) properties.set(MAX_COLUMN_ID, String(lastId));
  if (isOn(properties, "delta.enableRowTracking")) {
    if (isOn(properties, "delta.rowTrackingSuspended")) throw invalidArgument("the table's row tracking is suspended");
    if (!properties.has(ROW_ID_COLUMN)) properties.set(ROW_ID_COLUMN, `_row-id-col-${String(action.id)}`);
    if (!properties.has(ROW_VERSION_COLUMN))
      properties.set(ROW_VERSION_COLUMN, `_row-commit-version-col-${String(action.id)}`);
  }
  const reserved = fields.find(({ name }) => CHANGE_COLUMNS.includes(name.toLowerCase()));
  if (reserved && isOn(properties, "delta.enableChangeDataFeed"))
    throw invalidArgument(`a table with a change data feed cannot have a column named ${reserved.name}`);

  const { spellings } = parseSchema(schemaString, mappingModeOf(properties, schemaString, isMapped));
  const protocol = upgradedProtocol(before.protocol, { properties, spellings }, features);
  const partitionColumns = before.partitionFields.map(({ key }) => fields.find((field) => field.key === key)!.name);
  const next = {
    ...state,
    protocol: protocol ? { action: protocol, source } : state.protocol,
    metadata: {
      action: { ...action, schemaString, partitionColumns, configuration: Object.fromEntries(properties) },
      source,
    },
  };
  checkWritable(definitionOf(next, false), source);
  return next;
}

/** What would lose its meaning if a column of this name were renamed, dropped or retyped. */
function dependentOf(definition: Definition, { name }: Field, isRetyped: boolean): string | undefined {
  const word = new RegExp(
    `(?<![\\p{L}\\p{N}_])${name.replace(/[^\p{L}\p{N}_]/gu, ".{1,2}")}(?![\\p{L}\\p{N}_])`,
    "ius",
  );
  const expressions = [
    ...conditionsOf(definition),
    ...[...definition.spellings.values()].map(({ field, metadata }) => ({
      name: `the generated column ${field.name}`,
      sql: metadata["delta.generationExpression"],
    })),
    { name: `the property ${STATS_COLUMNS}`, sql: isRetyped ? undefined : definition.properties.get(STATS_COLUMNS) },
  ];
  return expressions.find(({ sql }) => typeof sql === "string" && word.test(sql))?.name;
}

/** `clustering` has the physical paths of the clustering columns. */
export function withFields(
  state: LogState,
  before: Definition,
  fields: readonly Field[],
  clustering: readonly (readonly string[])[],
): LogState {
  checkNames(fields);
  const after = pathsByKey(fields);
  for (const path of walkFields(before.fields)) {
    const [old, name] = [leafOf(path), pathName(path)];
    const field = after.get(old.key)?.at(-1);
    const isRetyped = field !== undefined && !isNested(old.type) && typeName(field.type) !== typeName(old.type);
    if (field?.name === old.name && !isRetyped) continue;
    if (field?.name !== old.name && before.mode === "none")
      throw unsupported(`${name} cannot be ${field ? "renamed" : "dropped"} without column mapping; ${NEEDS_MAPPING}`);
    const dependent = dependentOf(before, old, field?.name === old.name);
    if (dependent) throw invalidArgument(`${name} cannot be changed, because ${dependent} refers to it`);
    const isClustered = clustering.some((names) => names.join("\0") === physicalPath(path).join("\0"));
    if (!field && (isClustered || before.partitionFields.includes(old)))
      throw invalidArgument(
        `${name} cannot be dropped, because the table is ${isClustered ? "clustered" : "partitioned"} by it`,
      );
  }
  for (const path of walkFields(fields)) {
    const [field, parent] = [leafOf(path), path.at(-2)];
    if (before.spellings.has(field.key)) continue;
    if (before.mode === "none" && ODD_NAME.test(field.name))
      throw unsupported(`the name ${pathName(path)} needs column mapping; ${NEEDS_MAPPING}`);
    const joinsOldRows = state.version >= 0 && (!parent || before.spellings.has(parent.key));
    if (joinsOldRows && (!field.nullable || (field.initialDefault ?? null) !== null))
      throw unsupported(
        `in Delta a new column is null in the rows already there, so ${pathName(path)} cannot be required or have a default`,
      );
  }
  if (before.partitionFields.length >= fields.length)
    throw invalidArgument("a Delta table needs a column that it is not partitioned by");
  return redefine(state, before, fields, new Map(before.properties));
}

/** An `undefined` value removes the property. */
export function withProperty(state: LogState, before: Definition, given: string, value: string | undefined): LogState {
  const name = checkProperty(given, value);
  const properties = new Map(before.properties);
  if (name.startsWith(FEATURE_PREFIX) && value !== undefined) {
    const feature = findFeature(name.slice(FEATURE_PREFIX.length));
    if (!feature || feature.refusal || feature.name === "clustering" || !/^(supported|enabled)$/i.test(value))
      throw invalidArgument(`${name} must name a feature that lakekit can add, and be set to supported`);
    const next = redefine(state, before, before.fields, properties, [feature.name]);
    return { ...state, protocol: next.protocol };
  }
  if (properties.get(name) === value) return state;
  if (
    name === MAPPING_MODE &&
    (value ?? "none") !== before.mode &&
    state.version >= 0 &&
    (before.mode !== "none" || value !== "name")
  )
    throw unsupported("the column mapping mode of a table can only go from none to name");
  if (value === undefined) properties.delete(name);
  else properties.set(name, value);
  return redefine(state, before, before.fields, properties);
}
