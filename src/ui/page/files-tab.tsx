import type { VNode } from "preact";
import type { Answers } from "../answers.ts";
import { useAnswer } from "./ask.ts";
import { Counted } from "./chart.tsx";
import { formatCount, formatSize } from "./format.ts";
import { Advice } from "./health-tab.tsx";
import { Answered } from "./parts.tsx";

function Layout({ sizes, largest, mostDeleted, total, partitions }: Answers["layout"]): VNode {
  const share = ((100 * total.deletedRows) / (total.liveRows + total.deletedRows)).toFixed(1);
  const shown = partitions > largest.length ? `; the ${largest.length} largest` : "";
  return (
    <div class="panels">
      <Counted
        title="File sizes"
        note={`${formatCount(total.files, "file")}, ${formatSize(total.bytes)}`}
        bars={sizes.map(({ below, files }) => [`< ${formatSize(below)}`, files])}
      />
      <Counted
        title="Rows by partition"
        note={`${formatCount(total.liveRows, "row")} in ${formatCount(partitions, "partition")}${shown}`}
        bars={largest.map(({ name, liveRows }) => [name || "all", liveRows])}
      />
      <Counted
        title="Deleted rows"
        note={
          total.deletedRows > 0 ? `${formatCount(total.deletedRows)} still stored, ${share}% of all` : "None are stored"
        }
        bars={mostDeleted.map(({ name, deletedRows }) => [name || "all", deletedRows])}
      />
    </div>
  );
}

export function FilesTab({ pin, advice }: { pin: string; advice: Answers["state"]["advice"] }): VNode {
  return (
    <>
      <Advice advice={advice} />
      <Answered asking={useAnswer("layout", { pin })}>{(layout) => <Layout {...layout} />}</Answered>
    </>
  );
}
