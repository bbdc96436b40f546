import { type Field, findByName, field as makeField } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import type { Value } from "../../base/scalar.ts";
import { buildColumn } from "../../columns/build-column.ts";
import { valueReader } from "../../columns/read-value.ts";
import type { FolderColumn } from "./hive-folders.ts";
import type { InputBatch, InputRequest } from "./input.ts";
import { locating, optionName } from "./misfit.ts";
import { parseValue } from "./parse-value.ts";
import type { Part } from "./part.ts";
import { Survey } from "./survey.ts";

/** An upsert is told which rows lack a column. Those that their folder gives a value do not. */
function filledIn(batch: InputBatch, fields: readonly Field[], values: ReadonlyMap<Field, Value>): InputBatch {
  const { rows, absent } = batch;
  const columns = batch.columns.map((column, at) => {
    const [field, bits] = [fields[at]!, absent![at]];
    const value = values.get(field);
    if (!bits || value === undefined) return column;
    const read = valueReader(field.type, column);
    return buildColumn(
      field.type,
      Array.from({ length: rows }, (_, row) => (bits[row >> 3]! & (1 << (row & 7)) ? value : read(row))),
    );
  });
  return { ...batch, columns, absent: absent!.map((bits, at) => (values.has(fields[at]!) ? undefined : bits)) };
}

/** File number `at` of an input, whose rows take the values of its folders where they have none of their own. */
export function folderPart(part: Part, file: string, all: readonly FolderColumn[], at: number): Part {
  const columns = all.filter(({ texts }) => texts[at] !== undefined);
  if (columns.length === 0) return part;

  async function isStored(field: Field, fields: readonly Field[], request: InputRequest): Promise<boolean> {
    const survey = new Survey("", makeField("", { kind: "struct", children: fields }));
    await part.survey(survey, { ...request, onWarning() {} });
    return survey.fields().some(({ name }) => name === field.name);
  }

  /** A folder that all the files share may be only where they happen to lie. Any other tells rows apart. */
  function passOver({ name, texts }: FolderColumn, { onWarning }: InputRequest): void {
    const lack = `the table has no column for the folder ${name}=`;
    const ways = `\`evolve\` (--evolve) adds it, and ${optionName("ignoreFolders")} leaves it out`;
    if (texts.some((text) => text !== texts[0])) throw new LakeError("invalid-input", `${lack}; ${ways}`, { file });
    if (at === 0) onWarning(`${file}: ${lack}, so its value is left out; \`evolve\` (--evolve) adds it`);
  }

  return {
    heldRows: part.heldRows,

    async survey(survey, request) {
      await part.survey(survey, request);
      for (const { name, type } of columns)
        locating(
          () => file,
          () => survey.offer(name, type),
        );
    },

    async *batches(fields, request) {
      const values = new Map<Field, Value>();
      for (const column of columns) {
        const [field] = findByName(fields, column.name);
        if (!field) passOver(column, request);
        else
          try {
            values.set(field, parseValue(column.texts[at], field, `the folder of ${file}`));
          } catch (error) {
            // A folder such as day=2026-01 need not fit a column that the file has itself.
            if (!(await isStored(field, fields, request))) throw error;
          }
      }
      const defaulted = fields.map((field) =>
        values.has(field) ? { ...field, writeDefault: values.get(field) } : field,
      );
      for await (const batch of part.batches(defaulted, request))
        yield batch.absent ? filledIn(batch, fields, values) : batch;
    },
  };
}
