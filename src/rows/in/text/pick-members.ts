import type { NestedType } from "../../../base/data-type.ts";
import type { Column } from "../../../columns/column.ts";
import { Cell } from "../../../columns/kernels/cell.ts";
import { withArena } from "../../../columns/kernels/instances.ts";
import { parseCells } from "./parse-cells.ts";

const SENTINEL_BYTES = 16;
const POINT = 46;

/**
 * Some members of the JSON objects in a column of strings, as a struct. Other members are passed over, and a string
 * leaf takes a number as it is written. Gives nothing if any object is out of the ordinary.
 */
export function pickMembers({ length, offsets, values }: Column, type: NestedType): Column | undefined {
  if (values!.length > Cell.Length) return undefined;
  return withArena((arena) => {
    const { heap } = arena;
    const [text, address] = [arena.copyIn(values!), arena.take(length * Cell.Bytes)];
    heap.at(text + values!.length, SENTINEL_BYTES).fill(0);
    for (let row = 0; row < length; row++) {
      heap.setUint32(address + row * Cell.Bytes, text + offsets![row]!);
      heap.setUint32(address + row * Cell.Bytes + 4, offsets![row + 1]! - offsets![row]!);
    }
    const parser = { arena, isJson: true, picks: true, point: POINT, mend: () => false };
    return parseCells(type, { address, count: length }, parser);
  });
}
