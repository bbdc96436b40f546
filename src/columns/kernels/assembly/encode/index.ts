// Kernels that encode Parquet pages.

export { addToBloom, hashForBloom } from "./bloom";
export { boundBytes, boundFloats, boundIntegers, markIndexes } from "./bounds";
export { indexBytes, indexNumbers } from "./dictionary";
export { writeIndexes, writeLevels } from "./hybrid";
export { narrowDecimals, packBits, rebaseOffsets, writeBigEndian, writePlainBytes } from "./plain";
export { expandSlots, finishSlots, maskSlots, startSlots } from "./slots";
export { compressSnappy } from "./snappy";
export { compressZstd, zstdSearchBytes } from "./zstd";
