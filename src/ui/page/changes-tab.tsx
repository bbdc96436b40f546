import type { VNode } from "preact";
import { useAnswer } from "./ask.ts";
import { Grid } from "./grid.tsx";
import { HeldStatus } from "./held-status.tsx";
import { Answered, Facts } from "./parts.tsx";

/** The rows that the chosen commit deleted and inserted. */
export function ChangesTab({ pin }: { pin: string }): VNode {
  const said = Object.entries(useAnswer("commit", { pin }).answer ?? {});
  return (
    <>
      <details class="summary">
        <summary>What its writer recorded</summary>
        <Facts facts={said} />
      </details>
      <Answered asking={useAnswer("changes", { pin })}>
        {(head) =>
          head.rows === 0 ? (
            <p role="status">This commit changed no row.</p>
          ) : (
            <>
              <HeldStatus head={head} noun="change" />
              <Grid
                key={head.sheet}
                head={head}
                rows={head.rows}
                rowClass={([type]) => (type === "insert" || type === "update_postimage" ? "added" : "removed")}
              />
            </>
          )
        }
      </Answered>
    </>
  );
}
