import { concatBytes, encodeUtf8, littleEndianBytes } from "../../base/bytes.ts";
import type { RoaringBitmap } from "../codecs/roaring.ts";
import { frameVector } from "./deletion-vector.ts";
import { DELETION_VECTOR, PUFFIN_MAGIC } from "./footer.ts";

/** The field that a vector's positions are values of. */
const POSITION_FIELD_ID = 2_147_483_645;

/** A Puffin file of one deletion vector, and where that lies in it. */
export function encodePuffin(
  referencedFile: string,
  bitmap: RoaringBitmap,
): { bytes: Uint8Array; offset: number; length: number } {
  const [magic, frame] = [encodeUtf8(PUFFIN_MAGIC), frameVector(bitmap)];
  const place = { offset: magic.length, length: frame.length };
  const blob = {
    type: DELETION_VECTOR,
    fields: [POSITION_FIELD_ID],
    // A vector inherits these two from the manifest.
    "snapshot-id": -1,
    "sequence-number": -1,
    ...place,
    properties: { "referenced-data-file": referencedFile, cardinality: String(bitmap.cardinality) },
  };
  const footer = encodeUtf8(JSON.stringify({ blobs: [blob], properties: { "created-by": "lakekit" } }));
  const sizeAndFlags = littleEndianBytes(BigInt(footer.length), 8);
  return { bytes: concatBytes([magic, frame, magic, footer, sizeAndFlags, magic]), ...place };
}
