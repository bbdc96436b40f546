/** Why a kernel gave up on its input. Compiled by both TypeScript and AssemblyScript. */
export enum Fault {
  Truncated = 0,
  BadRun = 1,
  BadDelta = 2,
  BadLength = 3,
  OutOfRange = 4,
  BadSnappy = 5,
  BadLz4 = 6,
  BadZstd = 7,
  ZstdDictionary = 8,
  ZstdChecksum = 9,
  BadDeflate = 10,
}
