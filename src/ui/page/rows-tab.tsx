import type { VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Answers } from "../answers.ts";
import { useAnswer } from "./ask.ts";
import { formatCount, formatSize } from "./format.ts";
import { Grid } from "./grid.tsx";
import { Answered, Downloads, Failure } from "./parts.tsx";
import { currentPlace, go, note, type Place } from "./place.ts";

function describePruning(report: Answers["size"]): string {
  const groups =
    report.rowGroupsSkippedByStatistics + report.rowGroupsSkippedByBloomFilter + report.rowGroupsSkippedByDictionary;
  const skipped = [
    [report.manifestsSkipped, "manifest", ""],
    [report.filesSkippedByPartition, "file", " by partition"],
    [report.filesSkippedByStatistics, "file", " by statistics"],
    [groups, "row group", ""],
    [report.rowsSkippedByPageIndex, "row", " by page index"],
  ] as const;
  const parts = skipped.filter(([count]) => count > 0).map(([count, noun, how]) => formatCount(count, noun) + how);
  return `Pruned: ${parts.join(", ") || "nothing"}. Counting opened ${formatCount(report.filesOpened, "file")} and read ${formatSize(report.dataBytesRead)}.`;
}

function Rows({ head, isFiltered }: { head: Answers["rows"]; isFiltered: boolean }): VNode {
  const { answer: size, problem, again } = useAnswer("size", { sheet: head.sheet });
  return (
    <>
      <p class="status" role="status">
        <span>
          <strong>{size ? `${formatCount(size.rowsReturned, "row")}.` : !problem && "Counting…"}</strong>{" "}
          {size && isFiltered && <span class="faint">{describePruning(size)} </span>}
          {head.omitted.length > 0 && <span class="warning">lakekit cannot read {head.omitted.join(", ")}.</span>}
        </span>
        <Downloads sheet={head.sheet} />
      </p>
      {problem && <Failure problem={problem} retry={again} />}
      <Grid
        head={head}
        rows={size?.rowsReturned}
        firstRow={Number(currentPlace().row) || 0}
        onScrolled={(row) => size && note({ row: row > 0 ? String(row) : undefined })}
        onHeading={(at) => go({ tab: "columns", column: head.paths[at] })}
      />
    </>
  );
}

export function RowsTab({ pin, place: { where = "" } }: { pin: string; place: Place }): VNode {
  const input = useRef<HTMLInputElement>(null);
  const rows = useAnswer("rows", { pin, where });
  const position = rows.problem?.position;
  useEffect(() => {
    input.current!.value = where;
  }, [where]);
  useEffect(() => {
    if (position !== undefined && input.current!.value === where) input.current!.setSelectionRange(position, position);
  }, [rows.problem]);
  const apply = (event: Event): void => {
    event.preventDefault();
    const { value } = input.current!;
    if (value === where) rows.again();
    else go({ where: value || undefined });
  };
  return (
    <>
      <form id="filter" class="controls" onSubmit={apply}>
        <label for="where">Filter</label>
        <input
          ref={input}
          id="where"
          type="text"
          spellcheck={false}
          autocomplete="off"
          placeholder="total > 100 AND country = 'DE'"
          aria-invalid={position !== undefined}
        />
        <button type="submit">Apply</button>
      </form>
      <Answered asking={rows} text={where}>
        {(head) => <Rows key={head.sheet} head={head} isFiltered={where.trim() !== ""} />}
      </Answered>
    </>
  );
}
