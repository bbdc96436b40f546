import type { VNode } from "preact";
import type { HeldHead } from "../answers.ts";
import { formatCount } from "./format.ts";
import { Downloads } from "./parts.tsx";

/** The line above a result or a commit's changes. */
export function HeldStatus({ head, noun }: { head: HeldHead; noun: string }): VNode {
  const { rows, isCut, milliseconds, sheet } = head;
  return (
    <p class="status" role="status">
      <span>
        <strong>{`${isCut ? "The first " : ""}${formatCount(rows, noun)}`}</strong>
        <span class="faint">{`, in ${formatCount(milliseconds)} ms.${isCut ? " A download has them all." : ""}`}</span>
      </span>
      <Downloads sheet={sheet} />
    </p>
  );
}
