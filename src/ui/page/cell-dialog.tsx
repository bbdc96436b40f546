import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { ColumnInfo } from "../../api/index.ts";
import type { Questions } from "../answers.ts";
import { useAnswer } from "./ask.ts";
import { formatCount } from "./format.ts";
import { Answered, CopyButton } from "./parts.tsx";

export type CellPlace = Questions["cell"];

/** One value, whole. The browser gives the focus back to the cell when it closes. */
export function CellDialog({ place, column, close }: { place: CellPlace; column: ColumnInfo; close(): void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const cell = useAnswer("cell", place);
  const text = cell.answer?.text;
  useEffect(() => dialog.current!.showModal(), []);
  return (
    <dialog ref={dialog} onClose={close} aria-labelledby="cell-title">
      <form method="dialog">
        <h2 id="cell-title">
          <bdi>{column.name}</bdi>{" "}
          <span class="faint">
            row {formatCount(Number(place.row) + 1)}, {column.type}
          </span>
        </h2>
        {typeof text === "string" && <CopyButton text={text} />}
        <button type="submit">Close</button>
      </form>
      <Answered asking={cell}>
        {({ text, isCut }) => (
          <>
            {isCut && <p class="warning">This is only its start. Download the rows to have all of it.</p>}
            {text ? <pre class="whole">{text}</pre> : <p class="null">{text === null ? "null" : "empty"}</p>}
          </>
        )}
      </Answered>
    </dialog>
  );
}
