import { encodeUtf8 } from "../../base/bytes.ts";
import { STRING } from "../../base/data-type.ts";
import { findByName, pathName } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { constantColumn } from "../../columns/build-column.ts";
import { locating, optionName } from "./misfit.ts";
import type { Part } from "./part.ts";

/** A file whose rows get its name in a column, which it must not have itself. */
export function sourcePart(part: Part, file: string, name: string): Part {
  const refusal = (reason: string): LakeError =>
    new LakeError(
      "invalid-input",
      `${optionName("sourceColumn")} names the column ${pathName([{ name }])}, ${reason}`,
      { file },
    );
  return {
    heldRows: part.heldRows,

    async survey(survey, request) {
      await part.survey(survey, request);
      locating(
        () => file,
        () => survey.offer(name, STRING),
      );
    },

    async *batches(fields, request) {
      const [field] = findByName(fields, name);
      if (!field) throw refusal("which the table lacks; `evolve` (--evolve) adds it");
      if (field.type.kind !== "string") throw refusal("which does not hold text");
      const [at, value] = [fields.indexOf(field), encodeUtf8(file)];
      try {
        for await (const batch of part.batches(fields.toSpliced(at, 1), request))
          yield {
            ...batch,
            columns: batch.columns.toSpliced(at, 0, constantColumn(STRING, value, batch.rows)),
            absent: batch.absent?.toSpliced(at, 0, undefined),
          };
      } catch (error) {
        const isOwn =
          error instanceof LakeError &&
          error.reason.toLowerCase().includes(`column ${pathName([field]).toLowerCase()} is not in the table`);
        throw isOwn ? refusal("which the file has itself") : error;
      }
    },
  };
}
