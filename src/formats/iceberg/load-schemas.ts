import { type Field, type FieldPath, pathsByKey } from "../../base/field.ts";
import { corrupt, decodingFile } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import type { TableMetadata } from "./metadata.ts";
import type { FindField } from "./partitioning.ts";
import { parseSchema } from "./schema.ts";

/** The schema to read with, and a look-up by id that falls back on the others, newest first, for dropped fields. */
export function loadSchemas(
  { schemas, file }: TableMetadata,
  schemaId: number,
): { fields: Field[]; findField: FindField } {
  if (!schemas.has(schemaId)) throw corrupt(`the table has no schema with the id ${schemaId}`);
  const fields = parseSchema(schemas.get(schemaId));
  const indexes = new Map<number, Map<number, FieldPath>>();
  const indexOf = (id: number): Map<number, FieldPath> =>
    remember(indexes, id, () => {
      const parsed = id === schemaId ? fields : decodingFile(file, () => parseSchema(schemas.get(id)));
      return pathsByKey(parsed);
    });
  const order = [schemaId, ...[...schemas.keys()].reverse()];
  return {
    fields,
    findField(fieldId) {
      const holder = order.find((id) => indexOf(id).has(fieldId));
      return holder === undefined ? undefined : indexOf(holder).get(fieldId);
    },
  };
}
