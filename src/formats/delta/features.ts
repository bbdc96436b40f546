import { unsupported } from "../../base/lake-error.ts";
import { asArray, asInteger, type Properties } from "../../base/shape.ts";

const NEWEST_READER_VERSION = 3;
const NEEDS_CATALOG =
  "only its catalog knows its latest version, so it cannot be read by path; name it as catalog.schema.table, with --catalog";

/** Every reader feature that is known. One that is not listed is refused by name. */
export const READER_FEATURES: readonly { readonly name: string; readonly needsCatalog?: boolean }[] = [
  { name: "columnMapping" },
  { name: "deletionVectors" },
  { name: "timestampNtz" },
  { name: "typeWidening" },
  { name: "typeWidening-preview" },
  { name: "v2Checkpoint" },
  { name: "vacuumProtocolCheck" },
  { name: "geospatial" },
  { name: "geospatial-preview" },
  { name: "variantType" },
  { name: "variantType-preview" },
  { name: "variantShredding" },
  { name: "variantShredding-preview" },
  { name: "catalogManaged", needsCatalog: true },
  { name: "catalogOwned-preview", needsCatalog: true },
];

export interface Protocol {
  readonly readerVersion: number;
  readonly writerVersion: number;
  readonly features: readonly string[];
  readonly supportsColumnMapping: boolean;
}

/** Refuses a table that cannot be read correctly. Writer features do not concern a reader. */
export function checkProtocol(action: Properties, throughCatalog: boolean): Protocol {
  const readerVersion = asInteger(action.minReaderVersion, "minReaderVersion");
  const [readerFeatures, writerFeatures] = [action.readerFeatures, action.writerFeatures].map((names) =>
    asArray(names ?? [], "a list of table features").map(String),
  );
  if (readerVersion < 1 || readerVersion > NEWEST_READER_VERSION) {
    throw unsupported(
      `Delta reader version ${readerVersion} is not supported; versions up to ${NEWEST_READER_VERSION} are`,
    );
  }
  for (const name of readerFeatures!) {
    const known = READER_FEATURES.find((feature) => feature.name === name);
    if (!known || (known.needsCatalog && !throughCatalog))
      throw unsupported(
        `the table uses the Delta feature ${name}${known ? `: ${NEEDS_CATALOG}` : ", which is not supported"}`,
      );
  }
  return {
    readerVersion,
    writerVersion: asInteger(action.minWriterVersion, "minWriterVersion"),
    features: [...new Set([...readerFeatures!, ...writerFeatures!])].sort(),
    supportsColumnMapping: readerVersion === 2 || readerFeatures!.includes("columnMapping"),
  };
}
