import { LakeError } from "./lake-error.ts";

export const KIB = 1024;
export const MIB = 1024 * KIB;
export const GIB = 1024 * MIB;

/** Ceilings on what is read from outside, each checked before memory is taken. docs/reference/limits.md lists them. */
export const LIMITS = {
  footerBytes: 256 * MIB,
  pageHeaderBytes: 16 * MIB,
  pageBytes: GIB,
  pageValues: 2 ** 27,
  indexBytes: 128 * MIB,
  rowBytes: 512 * MIB,
  decoderMemoryBytes: 2 * GIB - MIB,
  metadataBytes: 500 * MIB,
  logLineBytes: 256 * MIB,
  avroBlockItems: 2 ** 26,
  nestingDepth: 100,
  jsonDepth: 1000,
  filterDepth: 200,
  batchRows: 2 ** 24,
  folderDepth: 32,
  folderEntries: 2_000_000,
  puffinFooterBytes: 16 * MIB,
  blobBytes: 2 * GIB,
  inspectedPositions: 100_000_000,
  keySetBytes: GIB,
  vectorBytes: GIB,
  madeCharacters: 256 * MIB,
  queryCharacters: 16 * MIB,
  expressionDepth: 500,
  expressionTerms: 100_000,
  queryParts: 1000,
  groupingSets: 4096,
} as const;

/** Also refuses a negative or fractional amount, which can only come from a damaged file. */
export function checkLimit(what: string, amount: number, limit: number, file?: string): void {
  if (!(amount >= 0) || !Number.isInteger(amount)) {
    throw new LakeError("corrupt-file", `${what} is ${amount}, which is impossible`, { file });
  }
  if (amount > limit)
    throw new LakeError("limit-exceeded", `${what} is ${amount}, above the limit of ${limit}`, { file });
}
