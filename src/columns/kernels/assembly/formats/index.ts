// Kernels for ORC data.
export { decompressLzo } from "./lzo";
export { defineLevels, repeatLevels } from "./orc-levels";
export { readBooleanRuns, readByteRuns, readIntegerRuns } from "./orc-runs";
export { appendOffsets, joinTimestamps, narrowIndexes, readDecimals, sumUnsigned } from "./orc-values";
