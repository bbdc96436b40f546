import { concatBytes, encodeUtf8, littleEndianBytes } from "../../base/bytes.ts";
import { DELETION_VECTOR, PUFFIN_MAGIC } from "./footer.ts";

/** The field that a vector's positions are values of. */
const POSITION_FIELD_ID = 2_147_483_645;

/** A Puffin file of one deletion vector, and where that lies in it. */
export function encodePuffin(
  referencedFile: string,
  frame: Uint8Array,
  cardinality: number,
): { bytes: Uint8Array; offset: number; length: number } {
  const magic = encodeUtf8(PUFFIN_MAGIC);
  const place = { offset: magic.length, length: frame.length };
  const blob = {
    type: DELETION_VECTOR,
    fields: [POSITION_FIELD_ID],
    // A vector inherits these two from the manifest.
    "snapshot-id": -1,
    "sequence-number": -1,
    ...place,
    properties: { "referenced-data-file": referencedFile, cardinality: String(cardinality) },
  };
  const footer = encodeUtf8(JSON.stringify({ blobs: [blob], properties: { "created-by": "lakekit" } }));
  const sizeAndFlags = littleEndianBytes(BigInt(footer.length), 8);
  return { bytes: concatBytes([magic, frame, magic, footer, sizeAndFlags, magic]), ...place };
}
