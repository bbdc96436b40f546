import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Answers } from "../answers.ts";
import { type Asking, useAnswer } from "./ask.ts";
import { ChangesTab } from "./changes-tab.tsx";
import { ColumnsTab } from "./columns-tab.tsx";
import { CommitList } from "./commit-list.tsx";
import { FilesTab } from "./files-tab.tsx";
import { HealthBadge, HealthTab } from "./health-tab.tsx";
import { Answered, Facts, Failure, Refresh, Tabs } from "./parts.tsx";
import { linkTo, type Place } from "./place.ts";
import { RowsTab } from "./rows-tab.tsx";
import { SqlTab } from "./sql-tab.tsx";

/** A check reads every file's footer. */
const MOST_FILES_CHECKED_UNASKED = 5000;

interface Shown {
  readonly place: Place;
  readonly table: Answers["table"];
  readonly state: Asking<Answers["state"]>;
}

function Header({ table, state, past, refresh }: Omit<Shown, "place"> & { past: string; refresh(): void }): VNode {
  const [{ name, location, format }, at] = [table, past || table.state];
  const facts = [["format", format] as const, ...(state.last?.facts ?? [])];
  return (
    <header>
      <h1 title={location}>{name}</h1>
      <Facts facts={at === null ? facts : [...facts, [format === "delta" ? "at version" : "at snapshot", at]]} />
      <span class="actions">
        {past && <a href={linkTo({ state: "" })}>Back to the present</a>}
        <button type="button" onClick={refresh} title="Look for new commits">
          Refresh
        </button>
      </span>
    </header>
  );
}

function Main({ place, table, state }: Shown): VNode {
  const pin = state.answer?.pin;
  const [deepPin, checkDeeply] = useState<string>();
  const isDeep = pin !== undefined && deepPin === pin;
  const isChecked = pin && (place.tab === "health" || state.answer!.files <= MOST_FILES_CHECKED_UNASKED);
  const check = useAnswer("check", isChecked ? { pin, deep: isDeep ? "yes" : "" } : undefined);
  const tabs = [
    ["rows", "Rows"],
    ...(table.state === null ? [] : [["changes", "Changes"] as const]),
    ["columns", "Columns"],
    ["files", "Files"],
    ["sql", "SQL"],
    ["health", <HealthBadge key="health" check={check.answer} advice={state.answer?.advice} />],
  ] as const;
  const tab = tabs.find(([name]) => name === place.tab)?.[0] ?? "rows";
  return (
    <main>
      <Tabs label="Views of the table" current={tab} tabs={tabs} href={(name) => linkTo({ tab: name })} />
      <Answered asking={state}>
        {({ pin, fields, advice }) =>
          ({
            rows: <RowsTab pin={pin} place={place} />,
            changes: <ChangesTab pin={pin} />,
            columns: <ColumnsTab pin={pin} presentPin={table.pin} fields={fields} column={place.column} />,
            files: <FilesTab pin={pin} advice={advice} />,
            sql: <SqlTab place={place} table={{ pin, sqlName: table.sqlName, fields }} />,
            health: <HealthTab check={check} advice={advice} isDeep={isDeep} checkDeeply={() => checkDeeply(pin)} />,
          })[tab]
        }
      </Answered>
    </main>
  );
}

export function TablePage({ place }: { place: Place }): VNode {
  const opening = useAnswer("table", { table: place.table ?? "" });
  // The list of commits stays while the table is refreshed, and so keeps its place.
  const { answer: fresh, last: table, problem, again: refresh } = opening;
  const past = place.state && place.state !== table?.state ? place.state : "";
  const state = useAnswer("state", fresh && { pin: fresh.pin, state: past });
  useEffect(() => {
    if (table) document.title = `${table.name} · lakekit`;
  }, [table]);
  if (problem || !table)
    return (
      <main>{problem ? <Failure problem={problem} retry={refresh} /> : <p class="faint waiting">Loading…</p>}</main>
    );
  return (
    <Refresh.Provider value={refresh}>
      <Header table={table} state={state} past={past} refresh={refresh} />
      {table.commits.length > 0 && <CommitList table={table} chosen={past || table.state} />}
      <Main place={place} table={table} state={state} />
    </Refresh.Provider>
  );
}
