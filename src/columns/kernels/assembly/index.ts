// The kernels: every loop over values, in AssemblyScript. Each checks any length, index or offset that came from a file.

export {
  andBits,
  countBits,
  depositBits,
  extractBits,
  fillBits,
  findBit,
  invertBits,
  orBits,
  repeatBits,
  selectBits,
  sliceBits,
  unpackBits,
} from "./bitmap";
export { crc32, xxHash32, xxHash64 } from "./checksum";
export { compareBytes, compareFloats, compareIntegers, findExtreme, markChanges, matchLike } from "./compare";
export {
  divideLongs,
  floatsToDoubles,
  halvesToFloats,
  intsToDoubles,
  multiplyLongs,
  multiplyWide,
  readBigEndian,
  readInt96,
  resizeIntegers,
  smallestInteger,
} from "./convert";
export * from "./encode/index";
export {
  joinByteStreams,
  joinPrefixes,
  lengthsToOffsets,
  readDeltaIntegers,
  readPlainBytes,
  skipPlainBytes,
  skipPrefixes,
  sumLengths,
} from "./encodings";
export * from "./formats/index";
export {
  evenOffsets,
  fillSequence,
  gatherBits,
  gatherBytes,
  gatherFixed,
  gatherShortBytes,
  longestValue,
  measureBytes,
  scatterLongs,
} from "./gather";
export { cursor } from "./host";
export { isHybridRun, readHybridBytes, readHybridIndexes, startHybrid, unpackLegacyLevels } from "./hybrid";
export { inflate } from "./inflate";
export * from "./key-set";
export { countLevel, findRowStart, markLevels, rankBits, spreadIndexes, spreadOffsets } from "./levels";
export { decompressLz4 } from "./lz4";
export * from "./print/index";
export { decompressSnappy } from "./snappy";
export * from "./sort";
export * from "./text/index";
export { isUtf8 } from "./utf8";
export { decompressZstd } from "./zstd";

/** The first address behind the kernels' own tables. */
export function heapBase(): usize {
  return __heap_base;
}
