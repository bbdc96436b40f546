import type { EditorView } from "@codemirror/view";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Answers } from "../answers.ts";
import { useAnswer } from "./ask.ts";
import { Grid } from "./grid.tsx";
import { HeldStatus } from "./held-status.tsx";
import { Answered, Tabs } from "./parts.tsx";
import { currentPlace, go, linkTo, type Place } from "./place.ts";
import { ResultChart } from "./result-chart.tsx";
import { createEditor, setText } from "./sql-editor.ts";

const SHOWS = [
  ["result", "Result"],
  ["chart", "Chart"],
  ["plan", "Plan"],
  ["analyze", "Plan with timings"],
] as const;

interface SqlProps {
  readonly place: Place;
  /** The table in view, if there is one. */
  readonly table?: Pick<Answers["state"], "pin" | "fields"> & { readonly sqlName: string };
}

/** The address has the query that ran. What has been typed over it since is kept under this key, so a reload loses nothing. */
function draftKey(): string {
  const { table, sql } = currentPlace();
  return JSON.stringify([location.pathname, table, sql]);
}

export function SqlTab({ place, table }: SqlProps): VNode {
  const [box, editor] = [useRef<HTMLDivElement>(null), useRef<EditorView>(null)];
  const show = SHOWS.find(([name]) => name === place.show)?.[0] ?? "result";
  const [{ sql }, isPlan] = [place, show === "plan" || show === "analyze"];
  const question = sql ? { pin: table?.pin, sql } : undefined;
  // Looking at a plan neither runs the query nor drops its result.
  const wanted = useRef<string>(undefined);
  if (!isPlan) wanted.current = JSON.stringify(question);
  const result = useAnswer("query", wanted.current === JSON.stringify(question) ? question : undefined);
  const plan = useAnswer(
    "plan",
    question && isPlan ? { ...question, analyze: show === "analyze" ? "yes" : "" } : undefined,
  );
  const asking = isPlan ? plan : result;

  const [names, run] = [useRef<readonly string[]>([]), useRef(() => {})];
  const functions = useAnswer("functions", {}).answer ?? [];
  names.current = [...(table ? [table.sqlName, ...table.fields.map(({ column }) => column)] : []), ...functions];
  run.current = () => {
    const text = editor.current!.state.doc.toString();
    sessionStorage.removeItem(draftKey());
    if (text === sql) asking.again();
    else if (text.trim()) go({ sql: text });
  };
  useLayoutEffect(() => {
    editor.current = createEditor(box.current!, {
      names: () => names.current,
      run: () => run.current(),
      onChange: (text) => sessionStorage.setItem(draftKey(), text),
    });
    return () => editor.current!.destroy();
  }, []);
  useLayoutEffect(() => {
    const example = table ? `SELECT *\nFROM ${table.sqlName}\nLIMIT 100` : "";
    setText(editor.current!, sessionStorage.getItem(draftKey()) ?? sql ?? example);
  }, [sql]);
  useEffect(() => {
    const anchor = asking.problem?.position;
    if (anchor !== undefined && editor.current!.state.doc.toString() === sql)
      editor.current!.dispatch({ selection: { anchor }, scrollIntoView: true });
  }, [asking.problem]);

  return (
    <>
      <div ref={box} class="editor" />
      <div class="controls">
        <button type="button" class="primary" onClick={() => run.current()} title="Ctrl-Enter or ⌘-Enter">
          Run
        </button>
        <button type="button" onClick={asking.cancel} disabled={!asking.isWaiting}>
          Cancel
        </button>
        <Tabs label="Views of the result" current={show} tabs={SHOWS} href={(name) => linkTo({ show: name })} />
      </div>
      {!sql ? (
        <p class="faint">Ctrl-Enter runs the query. It can only read.</p>
      ) : isPlan ? (
        <Answered asking={plan} text={sql}>
          {(text) => <pre class="plan">{text}</pre>}
        </Answered>
      ) : (
        <Answered asking={result} text={sql}>
          {(head) => (
            <>
              <HeldStatus head={head} noun="row" />
              {show === "chart" ? (
                <ResultChart head={head} place={place} />
              ) : (
                <Grid key={head.sheet} head={head} rows={head.rows} />
              )}
            </>
          )}
        </Answered>
      )}
    </>
  );
}
