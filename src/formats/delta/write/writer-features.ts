import { isVariant } from "../../../base/data-type.ts";
import { unsupported } from "../../../base/lake-error.ts";
import type { Properties } from "../../../base/shape.ts";
import { MIRROR_OF } from "../../../table/mirror/mirror-properties.ts";
import { type Definition, isOn } from "../definition.ts";
import { type Protocol, READER_FEATURES } from "../features.ts";
import type { Spelling } from "../schema.ts";
import { SYMLINK_MANIFESTS } from "./table-properties.ts";

const FEATURES_READER_VERSION = 3;
const FEATURES_WRITER_VERSION = 7;

type Usage = Pick<Definition, "properties" | "spellings">;

interface WriterFeature {
  readonly name: string;
  /** The writer version that implies it, if it is older than table features. */
  readonly since?: number;
  /** Other spellings, and what it cannot do without. */
  readonly preview?: string;
  readonly needs?: string;
  isUsed?(usage: Usage): boolean;
  /** Why a table that uses it is not written to. One that only lists it is. */
  readonly refusal?: string;
}

const on = (name: string) => (usage: Usage) => isOn(usage.properties, name);
const anyField = (test: (spelling: Spelling) => boolean) => (usage: Usage) => [...usage.spellings.values()].some(test);
const marked = (key: string) => anyField(({ metadata }) => key in metadata);
const NO_CONVERSION = "lakekit does not keep its Iceberg metadata in step";

/** No other engine knows it, so none writes to a mirror, or vacuums the files of its source. */
export const MIRROR_FEATURE = "lakekitMirror";

/** Every writer feature that is known. One that is not listed is refused by name. */
export const WRITER_FEATURES: readonly WriterFeature[] = [
  { name: "appendOnly", since: 2, isUsed: on("delta.appendOnly") },
  { name: "invariants", since: 2, isUsed: marked("delta.invariants") },
  {
    name: "checkConstraints",
    since: 3,
    isUsed: ({ properties }) => [...properties.keys()].some((name) => name.startsWith("delta.constraints.")),
  },
  { name: "changeDataFeed", since: 4, isUsed: on("delta.enableChangeDataFeed") },
  { name: "generatedColumns", since: 4, isUsed: marked("delta.generationExpression") },
  {
    name: "columnMapping",
    since: 5,
    isUsed: ({ properties }) => /^(name|id)$/i.test(properties.get("delta.columnMapping.mode") ?? ""),
  },
  { name: "identityColumns", since: 6, isUsed: marked("delta.identity.start") },
  { name: "allowColumnDefaults", isUsed: marked("CURRENT_DEFAULT") },
  { name: "deletionVectors", isUsed: on("delta.enableDeletionVectors") },
  { name: "rowTracking", needs: "domainMetadata", isUsed: on("delta.enableRowTracking") },
  { name: "timestampNtz", isUsed: anyField(({ field: { type } }) => type.kind === "timestamp" && !type.utc) },
  { name: "domainMetadata" },
  { name: "v2Checkpoint", isUsed: ({ properties }) => properties.get("delta.checkpointPolicy") === "v2" },
  { name: "clustering", preview: "liquid", needs: "domainMetadata" },
  { name: "vacuumProtocolCheck" },
  { name: "inCommitTimestamp", isUsed: on("delta.enableInCommitTimestamps") },
  { name: "typeWidening", preview: "typeWidening-preview", isUsed: on("delta.enableTypeWidening") },
  { name: "variantType", preview: "variantType-preview", isUsed: anyField(({ field }) => isVariant(field.type)) },
  { name: "variantShredding", preview: "variantShredding-preview", isUsed: on("delta.enableVariantShredding") },
  {
    name: "geospatial",
    preview: "geospatial-preview",
    isUsed: anyField(({ field }) => field.type.kind === "geometry"),
  },
  { name: "checkpointProtection" },
  { name: MIRROR_FEATURE, isUsed: ({ properties }) => properties.has(MIRROR_OF) },
  { name: "materializePartitionColumns", isUsed: on("delta.enableMaterializePartitionColumnsFeature") },
  {
    name: "collations",
    preview: "collations-preview",
    isUsed: marked("__COLLATIONS"),
    refusal: "lakekit compares text only as bytes",
  },
  { name: "icebergCompatV1", isUsed: on("delta.enableIcebergCompatV1"), refusal: NO_CONVERSION },
  { name: "icebergCompatV2", isUsed: on("delta.enableIcebergCompatV2"), refusal: NO_CONVERSION },
  { name: "icebergCompatV3", isUsed: on("delta.enableIcebergCompatV3"), refusal: NO_CONVERSION },
  { name: "icebergWriterCompatV1", isUsed: on("delta.enableIcebergWriterCompatV1"), refusal: NO_CONVERSION },
  {
    name: "catalogManaged",
    preview: "catalogOwned-preview",
    isUsed: () => true,
    refusal: "its commits must go through its catalog",
  },
];

export function findFeature(name: string): WriterFeature | undefined {
  return WRITER_FEATURES.find((feature) => feature.name === name || feature.preview === name);
}

/** Those that the protocol lists, or that its version implies. */
function supportedBy({ writerVersion, features }: Protocol): string[] {
  if (writerVersion >= FEATURES_WRITER_VERSION) return [...features];
  return WRITER_FEATURES.filter(({ since = Infinity }) => since <= writerVersion).map(({ name }) => name);
}

/** By their usual names. */
export function featuresOf(protocol: Protocol): string[] {
  return supportedBy(protocol).map((listed) => findFeature(listed)?.name ?? listed);
}

export function supports(protocol: Protocol, name: string): boolean {
  return featuresOf(protocol).includes(name);
}

/** Whether the table both supports the feature and has turned it on. */
export function isActive(definition: Definition, name: string): boolean {
  return supports(definition.protocol, name) && findFeature(name)!.isUsed!(definition);
}

export function checkWritable(definition: Definition, file: string): void {
  const { protocol } = definition;
  if (protocol.writerVersion > FEATURES_WRITER_VERSION)
    throw unsupported(
      `Delta writer version ${protocol.writerVersion} is not supported; versions up to ${FEATURES_WRITER_VERSION} are`,
      file,
    );
  for (const name of supportedBy(protocol)) {
    const feature = findFeature(name);
    if (feature && !(feature.refusal && feature.isUsed!(definition))) continue;
    const reason = feature?.refusal ?? "lakekit does not know it";
    throw unsupported(`the table uses the Delta feature ${name}, and cannot be changed: ${reason}`, file);
  }
}

/** Presto, Athena and others read such a table through lists of its files, and would go on seeing the old ones. */
export function checkNoSymlinks({ properties }: Definition, file: string): void {
  if (isOn(properties, SYMLINK_MANIFESTS))
    throw unsupported(
      `lakekit does not update symlink manifests, so the table's files cannot change while ${SYMLINK_MANIFESTS} is true; unset it if no engine reads through them`,
      file,
    );
}

/** The least protocol that has what this one has, what the table uses and what is asked for; `undefined` if it is this one. */
export function upgradedProtocol(protocol: Protocol, usage: Usage, asked: readonly string[]): Properties | undefined {
  const used = WRITER_FEATURES.filter(
    ({ name, isUsed }) => asked.includes(name) || (name !== "catalogManaged" && isUsed?.(usage)),
  );
  const missing = used.filter(
    ({ name }) => !supports(protocol, name) || (name === "columnMapping" && !protocol.supportsColumnMapping),
  );
  if (missing.length === 0) return undefined;
  const writerVersion = Math.max(
    protocol.writerVersion,
    ...missing.map(({ since }) => since ?? FEATURES_WRITER_VERSION),
  );
  const added = missing.flatMap(({ name, needs }) => (needs ? [name, needs] : [name]));
  const writerFeatures = [...new Set([...supportedBy(protocol), ...added])];
  const readerFeatures = writerFeatures.filter((name) => READER_FEATURES.some((feature) => feature.name === name));
  const readerVersion = Math.max(
    protocol.readerVersion,
    ...readerFeatures.map((name) => (name === "columnMapping" ? 2 : FEATURES_READER_VERSION)),
  );
  return {
    minReaderVersion: readerVersion,
    minWriterVersion: writerVersion,
    readerFeatures: readerVersion === FEATURES_READER_VERSION ? readerFeatures : undefined,
    writerFeatures: writerVersion === FEATURES_WRITER_VERSION ? writerFeatures : undefined,
  };
}
