import {
  binary,
  bool,
  byte,
  type Decoded,
  integer,
  lazy,
  list,
  long,
  string,
  struct,
  unread,
} from "../codecs/thrift.ts";

export enum ConvertedType {
  UTF8,
  MAP,
  MAP_KEY_VALUE,
  LIST,
  ENUM,
  DECIMAL,
  DATE,
  TIME_MILLIS,
  TIME_MICROS,
  TIMESTAMP_MILLIS,
  TIMESTAMP_MICROS,
  UINT_8,
  UINT_16,
  UINT_32,
  UINT_64,
  INT_8,
  INT_16,
  INT_32,
  INT_64,
  JSON,
  BSON,
  INTERVAL,
}

export enum Repetition {
  REQUIRED,
  OPTIONAL,
  REPEATED,
}

export enum Encoding {
  PLAIN = 0,
  PLAIN_DICTIONARY = 2,
  RLE = 3,
  BIT_PACKED = 4,
  DELTA_BINARY_PACKED = 5,
  DELTA_LENGTH_BYTE_ARRAY = 6,
  DELTA_BYTE_ARRAY = 7,
  RLE_DICTIONARY = 8,
  BYTE_STREAM_SPLIT = 9,
  ALP = 10,
}

export enum PageType {
  DATA_PAGE,
  INDEX_PAGE,
  DICTIONARY_PAGE,
  DATA_PAGE_V2,
}

export enum BoundaryOrder {
  UNORDERED,
  ASCENDING,
  DESCENDING,
}

export function isDictionaryEncoding(encoding: Encoding): boolean {
  return encoding === Encoding.RLE_DICTIONARY || encoding === Encoding.PLAIN_DICTIONARY;
}

const empty = struct({}, {});
const time = struct(
  { isAdjustedToUtc: [1, bool], unit: [2, struct({}, { ms: [1, empty], us: [2, empty], ns: [3, empty] })] },
  {},
);

const logicalType = struct(
  {},
  {
    string: [1, empty],
    map: [2, empty],
    list: [3, empty],
    enum: [4, empty],
    decimal: [5, struct({ scale: [1, integer], precision: [2, integer] }, {})],
    date: [6, empty],
    time: [7, time],
    timestamp: [8, time],
    integer: [10, struct({ bitWidth: [1, byte], isSigned: [2, bool] }, {})],
    unknown: [11, empty],
    json: [12, empty],
    uuid: [14, empty],
    float16: [15, empty],
    variant: [16, struct({}, { specificationVersion: [1, unread(byte)] })],
    geometry: [17, struct({}, { crs: [1, string] })],
    geography: [18, struct({}, { crs: [1, string], algorithm: [2, integer] })],
  },
);

const schemaElement = struct(
  { name: [4, string] },
  {
    type: [1, integer],
    typeLength: [2, integer],
    repetition: [3, integer],
    numChildren: [5, integer],
    convertedType: [6, integer],
    scale: [7, integer],
    precision: [8, integer],
    fieldId: [9, integer],
    logicalType: [10, logicalType],
  },
);

const statistics = struct(
  {},
  {
    max: [1, binary],
    min: [2, binary],
    nullCount: [3, long],
    maxValue: [5, binary],
    minValue: [6, binary],
    isMaxValueExact: [7, unread(bool)],
    isMinValueExact: [8, unread(bool)],
    nanCount: [9, long],
  },
);

const columnMetaData = struct(
  {
    type: [1, integer],
    encodings: [2, list(integer)],
    codec: [4, integer],
    numValues: [5, long],
    totalUncompressedSize: [6, long],
    totalCompressedSize: [7, long],
    dataPageOffset: [9, long],
  },
  {
    pathInSchema: [3, unread(list(string))],
    dictionaryPageOffset: [11, long],
    statistics: [12, statistics],
    encodingStats: [13, list(struct({ pageType: [1, integer], encoding: [2, integer], count: [3, integer] }, {}))],
    bloomFilterOffset: [14, long],
    bloomFilterLength: [15, integer],
    sizeStatistics: [16, struct({}, { unencodedByteArrayDataBytes: [1, long] })],
  },
);

const columnChunk = struct(
  {},
  {
    filePath: [1, string],
    fileOffset: [2, unread(long)],
    metaData: [3, columnMetaData],
    offsetIndexOffset: [4, long],
    offsetIndexLength: [5, integer],
    columnIndexOffset: [6, long],
    columnIndexLength: [7, integer],
    cryptoMetadata: [8, empty],
  },
);

const rowGroup = struct(
  { columns: [1, list(lazy(columnChunk))], numRows: [3, long] },
  { totalByteSize: [2, unread(long)], fileOffset: [5, unread(long)], totalCompressedSize: [6, unread(long)] },
);

export const fileMetaData = struct(
  {
    schema: [2, list(schemaElement)],
    rowGroups: [4, list(rowGroup)],
  },
  {
    version: [1, unread(integer)],
    numRows: [3, unread(long)],
    keyValueMetadata: [5, list(struct({ key: [1, string] }, { value: [2, binary] }))],
    createdBy: [6, string],
    columnOrders: [7, list(struct({}, { typeOrder: [1, empty], ieee754TotalOrder: [2, empty] }))],
    encryptionAlgorithm: [8, empty],
  },
);

const pageValues = { numValues: [1, integer], encoding: [2, integer] } as const;

export const pageHeader = struct(
  { type: [1, integer], uncompressedSize: [2, integer], compressedSize: [3, integer] },
  {
    crc: [4, integer],
    dataPage: [5, struct({ ...pageValues, definitionEncoding: [3, integer], repetitionEncoding: [4, integer] }, {})],
    dictionaryPage: [7, struct(pageValues, {})],
    dataPageV2: [
      8,
      struct(
        {
          numValues: [1, integer],
          encoding: [4, integer],
          definitionBytes: [5, integer],
          repetitionBytes: [6, integer],
        },
        { isCompressed: [7, bool] },
      ),
    ],
  },
);

export const offsetIndex = struct(
  { pageLocations: [1, list(struct({ offset: [1, long], size: [2, integer], firstRow: [3, long] }, {}))] },
  {},
);

export const columnIndex = struct(
  { nullPages: [1, list(bool)], minValues: [2, list(binary)], maxValues: [3, list(binary)] },
  { boundaryOrder: [4, unread(integer)], nullCounts: [5, list(long)], nanCounts: [8, list(long)] },
);

const firstChoice = struct({}, { known: [1, empty] });

export const bloomFilterHeader = struct(
  { numBytes: [1, integer], algorithm: [2, firstChoice], hash: [3, firstChoice], compression: [4, firstChoice] },
  {},
);

export type SchemaElement = Decoded<typeof schemaElement>;
export type Statistics = Decoded<typeof statistics>;
export type ColumnMetaData = Decoded<typeof columnMetaData>;
export type ColumnChunk = Decoded<typeof columnChunk>;
export type FileMetaData = Decoded<typeof fileMetaData>;
export type PageHeader = Decoded<typeof pageHeader>;
export type PageLocation = Decoded<typeof offsetIndex>["pageLocations"][number];
