import type { Field } from "../../../base/field.ts";
import { constantColumn } from "../../../columns/build-column.ts";
import { type Batch, buffersOf, byteSizeOf } from "../../../columns/column.ts";
import { Split } from "../../../columns/kernels/cell.ts";
import type { Reply } from "../../../engine/scheduler/channel.ts";
import { allBits, nullsOf } from "../bitmaps.ts";
import { missingColumn } from "../convert-batch.ts";
import type { InputBatch } from "../input.ts";
import { NameIndex, sourcesOf, unknownColumn } from "../match-names.ts";
import { BATCH_BYTES } from "../part.ts";
import type { Block, Progress } from "./blocks.ts";
import { cellColumn } from "./cell-column.ts";
import { spellKey } from "./cell-table.ts";
import { type Dialect, type EmptyRows, isCsv, splitBlock } from "./split-block.ts";

/** What all the blocks of a file share. */
export interface ParsePlan {
  readonly dialect: Dialect;
  readonly fields: readonly Field[];
  readonly partial: boolean;
  readonly setsAside: boolean;
}

export interface ParseRequest {
  readonly parse: ParsePlan;
  /** Its buffer moves to the worker and back. */
  readonly block: Block;
}

export interface ParsedBlock extends Progress {
  readonly batches: (Batch & Pick<InputBatch, "absent"> & { readonly lines: Uint32Array })[];
  readonly empty: EmptyRows;
}

export function parseBlock({ dialect, fields, partial, setsAside }: ParsePlan, block: Block): ParsedBlock {
  const sources = isCsv(dialect) ? sourcesOf(fields, dialect.names, []) : fields.map((_, at) => at);
  const batches: ParsedBlock["batches"] = [];
  let size = 0;
  const progress = splitBlock(
    block,
    dialect,
    {
      columns: () => (isCsv(dialect) ? dialect.names : fields).length,
      keys: new Map(isCsv(dialect) ? [] : fields.map(({ name }, at) => [spellKey(name), at])),
      place(keys) {
        const columns = new NameIndex(fields).match(keys, []);
        if (columns.includes(-1)) throw unknownColumn([], keys[columns.indexOf(-1)]!);
        return columns;
      },
      take(table, rows, arena) {
        const made = fields.map((field, at) => {
          const source = sources[at]!;
          if (source >= 0) {
            const spelling = isCsv(dialect) ? dialect.spellings[source]! : dialect;
            return cellColumn(field, table.column(source, rows), arena, dialect, spelling, partial);
          }
          if (partial) return { column: constantColumn(field.type, null, rows), absent: allBits(rows) };
          return { column: missingColumn([field], nullsOf(rows)), absent: undefined };
        });
        const columns = made.map(({ column }) => column);
        const lines = new Uint32Array(arena.heap.copyOut(table.get(Split.Lines), rows * 4).buffer);
        batches.push({ rows, columns, lines, absent: partial ? made.map(({ absent }) => absent) : undefined });
        size += byteSizeOf(columns);
        return size < BATCH_BYTES;
      },
    },
    setsAside,
  );
  return { ...progress, batches };
}

/** A worker's side. */
export function serveParsing({ parse, block }: ParseRequest): Reply {
  const early = parseBlock(parse, block);
  const buffers = early.batches.flatMap(({ columns, lines }) => [...buffersOf(columns), lines.buffer]);
  return { value: { ...block, early }, transfer: [block.bytes.buffer, ...new Set(buffers)] };
}
