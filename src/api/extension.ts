// All that the sink, the cluster and the viewer may use of lakekit besides the public interface in index.ts. They import
// nothing else from outside their own folders, so whatever is not named here can change without a look at them.
// It is no promise to users. Add a name only when an extension cannot do its job through the public interface.
import { platform as chosen } from "#platform";
import type { Platform } from "../base/platform/platform.ts";

// With a type of its own, so that the published declarations need not resolve `#platform`.
export const platform: Platform = chosen;

// Errors, limits, bytes, JSON and the platform.
export {
  concatBytes,
  decodeUtf8,
  encodeUtf8,
  formatUuid,
  hasMagic,
  parseHex,
  parseUuid,
  readBigEndian,
  toHex,
  viewOf,
} from "../base/bytes.ts";
// Types, fields and exact values.
export {
  BINARY,
  BOOLEAN,
  BYTE,
  DATE,
  type DataType,
  DOUBLE,
  FLOAT,
  familyOf,
  INT,
  isNested,
  isVariant,
  LONG,
  outerTypeName,
  type PrimitiveType,
  SHORT,
  STRING,
  type TimeUnit,
  typeName,
  widthOf,
} from "../base/data-type.ts";
export { formatDecimal, parseFraction, scaleFraction } from "../base/decimal.ts";
export {
  childrenOf,
  type Field,
  type FieldPath,
  findByName,
  isSingular,
  leafOf,
  pathName,
  pathsByKey,
  walkFields,
} from "../base/field.ts";
export { firstIndex } from "../base/first-index.ts";
export { formatFloat } from "../base/float.ts";
export { JsonNumber, parseJson, stringifyJson } from "../base/json.ts";
export { JsonCursor } from "../base/json-cursor.ts";
export {
  abortError,
  corrupt,
  decodingFile,
  hasCode,
  inFile,
  messageOf,
  unsupported,
  withoutSecrets,
} from "../base/lake-error.ts";
export { checkLimit, KIB, LIMITS, MIB } from "../base/limits.ts";
export { onAbort } from "../base/on-abort.ts";
export { checkOptionNames } from "../base/option-names.ts";
export { type Page, type PageRequest, secretPath, servePages } from "../base/platform/node-server.ts";
export { prefetch } from "../base/prefetch.ts";
export { remember } from "../base/remember.ts";
export { floorDivide, integerRange, tupleKey } from "../base/scalar.ts";
export {
  asArray,
  asInteger,
  asObject,
  asObjects,
  asString,
  isObject,
  optional,
  own,
  type Properties,
} from "../base/shape.ts";
export {
  formatDate,
  formatTime,
  formatTimestamp,
  fromEpochDay,
  NANOS_PER_DAY,
  NANOS_PER_UNIT,
  parseTime,
  parseTimestamp,
  toEpochDay,
} from "../base/temporal.ts";
// Catalogs.
export { OpenCatalog } from "../catalogs/catalog.ts";
export { flattenSettings, isCatalogKey } from "../catalogs/settings.ts";
export { formatName, parseName } from "../catalogs/table-name.ts";
// Columns and rows.
export { type Batch, byteSizeOf, isValid } from "../columns/column.ts";
export { valueReader } from "../columns/read-value.ts";
// Queries. The engine is loaded on first use.
export type { Chunk } from "../columns/vectors/chunk.ts";
// Tasks, files being written, and what they may use.
export { openParquet } from "../engine/scan/read-file.ts";
export type { EqualityDeleteSet, FieldMatch, ScanTask } from "../engine/scan/task.ts";
export { resourcesFor } from "../engine/scheduler/resources.ts";
export type { DataLayout, WrittenFile } from "../engine/write/data-layout.ts";
export { Staging } from "../engine/write/staging.ts";
// Filters and orderings.
export { combine, EQUAL, GREATER, LESS, predicatesOf } from "../expr/filter.ts";
export type { BoundFilter } from "../expr/parse-filter.ts";
export { parseFilter } from "../expr/parse-filter.ts";
export { sqlName } from "../expr/parse-term.ts";
export type { Scope } from "../expr/resolve-column.ts";
export { parseOrdering, selectFields } from "../expr/select-fields.ts";
export type { Piece } from "../expr/sql.ts";
// Codecs.
export { forEachItem, readChoice, scalarDecoder } from "../files/codecs/avro-decoder.ts";
export { type AvroType, parseAvroType } from "../files/codecs/avro-schema.ts";
export { ByteCursor, EndOfInput } from "../files/codecs/byte-cursor.ts";
export { ByteWriter } from "../files/codecs/byte-writer.ts";
export { decompressBytes } from "../files/codecs/compression.ts";
export { murmur3 } from "../files/codecs/murmur3.ts";
export { BLOCK_BYTES, BLOCK_VALUES } from "../files/codecs/roaring.ts";
export { encodeRoaring } from "../files/codecs/roaring-encoder.ts";
export { TimeZone } from "../files/codecs/time-zone.ts";
export { encodeVariant } from "../files/codecs/variant-encoder.ts";
export { plainReader } from "../files/text/cell-text.ts";
// What each format allows.
export { CHANGE_COLUMNS } from "../formats/delta/write/alter-metadata.ts";
export { BrokenRule } from "../formats/delta/write/row-rules.ts";
export { typeRules } from "../formats/delta/write/type-rules.ts";
export { icebergTypes } from "../formats/iceberg/write/iceberg-types.ts";
export { METADATA_COLUMNS } from "../formats/iceberg/write/schema-updates.ts";
export { ColumnBuilder } from "../rows/in/column-builder.ts";
export { convertBatch } from "../rows/in/convert-batch.ts";
export { rangeOf, scalarOfText } from "../rows/in/exact-scalar.ts";
export { showValue } from "../rows/in/misfit.ts";
export { parseJsonValue } from "../rows/in/parse-json-value.ts";
export { BatchStream } from "../rows/out/row-stream.ts";
export type { SplitQuery } from "../sql/split-query.ts";
// Stores, and HTTP with its signing.
export { CheckedStorage } from "../storage/checked-storage.ts";
export { type AwsRole, requestRole } from "../storage/http/assume-role.ts";
export { type AwsCredentials, awsCredentials, awsRegion, isAwsRegion } from "../storage/http/aws-credentials.ts";
export { sha256 } from "../storage/http/digest.ts";
export { Expiring, type Lease } from "../storage/http/expiring.ts";
export { httpError } from "../storage/http/http-error.ts";
export {
  encodeComponent,
  formatQuery,
  type HttpRequest,
  type HttpResponse,
  isOk,
  isTransient,
  withHeaders,
} from "../storage/http/message.ts";
export { pause, send } from "../storage/http/send.ts";
export { presignV4, signV4 } from "../storage/http/sign-v4.ts";
export { baseName, decodePercent, isInside, joinPath } from "../storage/location.ts";
export { resolveLocation } from "../storage/open-storage.ts";
export { parseEndpoint } from "../storage/settings.ts";
export {
  asksForProtection,
  hasCustomerKey,
  isEncryptionKey,
  isStorageKey,
  overlay,
  pickProperties,
} from "../storage/storage-keys.ts";
export { describeXmlError, parseXml, textOf } from "../storage/xml.ts";
// Planning, writing and maintaining a table.
export { livePositions, onlyPositions } from "../table/changes/changed-tasks.ts";
export { countChanges } from "../table/changes/count-changes.ts";
export { countRows, isCertain } from "../table/count-rows.ts";
export type { Snapshot, Source, StateChoice, TableWriter } from "../table/format.ts";
export { describeSource, packingOf, planCompaction, rewriteRows } from "../table/maintain/compact.ts";
export { parseOlderThan } from "../table/maintain/maintenance-options.ts";
export { packFiles } from "../table/maintain/pack-files.ts";
export type { PlannedFile } from "../table/plannable.ts";
export { PlannedScan, POSITION, scopeOf } from "../table/planned-scan.ts";
export { checkScanOptions, checkWholeNumber, invalidArgument } from "../table/scan-options.ts";
export type { Operation, RowDeletes, TypeRules, Updates } from "../table/write/change.ts";
export type { Proposal } from "../table/write/commit-loop.ts";
export { countFileRows, headOfBits, positionReader, withoutPositions } from "../table/write/file-tasks.ts";
export { KeyedRows } from "../table/write/keyed-rows.ts";
export { checkNames, NEW_KEY, withChildren } from "../table/write/new-fields.ts";
export { parseKey } from "../table/write/parse-key.ts";
export { describeFields, filesByPath } from "../table/write/read-set.ts";
export { Transaction, transact, type WriteTarget } from "../table/write/transaction.ts";
// Open tables, and those that do not exist yet.
export { defineCopy } from "./new-table/copy.ts";
export { create, draftTable } from "./new-table/create.ts";
export { checkNoDataFiles } from "./new-table/vacancy.ts";
export { queryParts } from "./sql/query-options.ts";
export { OpenTable } from "./table.ts";
export const loadSharedQueries = (): Promise<typeof import("./sql/share-query.ts")> => import("./sql/share-query.ts");
