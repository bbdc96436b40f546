// The timeline. It is one list box, so it keeps the focus while its entries come and go, and only those in sight exist.
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Answers, Commit, Problem } from "../answers.ts";
import { ask } from "./ask.ts";
import { formatCount } from "./format.ts";
import { go } from "./place.ts";

/** As in the style sheet. */
const COMMIT_PIXELS = 64;
const SPARE_COMMITS = 3;

/** A browser has six connections to a server, and the timeline must not keep the grid waiting for one. */
let counting: Promise<unknown> = Promise.resolve();

function Counts({ pin, state }: { pin: string; state: string }): VNode | null {
  const [counts, setCounts] = useState<Answers["counts"]>();
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    counting = counting
      .then(() => (signal.aborted ? undefined : ask("counts", { pin, state }, signal)))
      .catch(({ message }: Problem) => ({ unknown: message }))
      .then((answer) => signal.aborted || setCounts(answer));
    return () => controller.abort();
  }, [pin, state]);
  if (!counts) return null;
  if ("unknown" in counts)
    return (
      <span class="counts faint" title={counts.unknown}>
        not counted
      </span>
    );
  const { added, removed, isNet } = counts;
  if (isNet)
    return (
      <span class="counts faint" title="It rewrote too much to compare here. Open the commit to see its changes.">
        {`${added < removed ? "−" : "+"}${formatCount(Math.abs(added - removed))} net`}
      </span>
    );
  return (
    <span class="counts">
      {added > 0 && <span class="good">+{formatCount(added)} </span>}
      {removed > 0 && <span class="error">−{formatCount(removed)}</span>}
      {added + removed === 0 && <span class="faint">same rows</span>}
    </span>
  );
}

function Entry({ commit, pin }: { commit: Commit; pin: string }): VNode {
  const { state, time, operation, refs } = commit;
  return (
    <>
      <div class="what">
        <strong title={operation ?? ""}>{operation?.toLowerCase() ?? "commit"}</strong>{" "}
        <Counts pin={pin} state={state} />
      </div>
      <div class="faint">{time && `${time.slice(0, 19).replace("T", " ")} UTC`}</div>
      <div class="faint mono" title={refs.join(", ")}>
        {refs.map((name) => (
          <span key={name} class="tag">
            {name}
          </span>
        ))}
        {state}
      </div>
    </>
  );
}

export function CommitList({ table, chosen }: { table: Answers["table"]; chosen: string | null }): VNode {
  const { commits, pin } = table;
  const list = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const current = commits.findIndex(({ state }) => state === chosen);
  const first = Math.max(0, Math.floor(top / COMMIT_PIXELS) - SPARE_COMMITS);
  const shown = commits.slice(first, first + Math.ceil(screen.height / COMMIT_PIXELS) + 2 * SPARE_COMMITS);

  useLayoutEffect(() => {
    const box = list.current!;
    const [start, end] = [current * COMMIT_PIXELS, (current + 1) * COMMIT_PIXELS];
    if (current >= 0 && (end <= box.scrollTop || start >= box.scrollTop + box.clientHeight))
      box.scrollTop = start < box.scrollTop ? start : end - box.clientHeight;
    setTop(box.scrollTop);
  }, [current]);

  const choose = ({ state }: Commit, isPassing = false): void =>
    go({ state: state === table.state ? "" : state }, isPassing);
  const onKeyDown = (event: KeyboardEvent): void => {
    const page = Math.floor(list.current!.clientHeight / COMMIT_PIXELS);
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    if (!Object.hasOwn(steps, event.key)) return;
    event.preventDefault();
    const next = Math.max(0, Math.min(commits.length - 1, current + steps[event.key as keyof typeof steps]));
    document.getElementById(`commit-${next}`)?.scrollIntoView({ block: "nearest" });
    choose(commits[next]!, event.repeat);
  };
  return (
    <nav id="commits" aria-labelledby="commits-title">
      <h2 id="commits-title">{formatCount(commits.length, "commit")}</h2>
      <div
        ref={list}
        role="listbox"
        tabIndex={0}
        aria-labelledby="commits-title"
        aria-activedescendant={`commit-${current}`}
        onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
        onKeyDown={onKeyDown}
      >
        <div style={{ height: `${commits.length * COMMIT_PIXELS}px`, paddingTop: `${first * COMMIT_PIXELS}px` }}>
          {shown.map((commit, at) => (
            // biome-ignore lint/a11y/useFocusableInteractive lint/a11y/useKeyWithClickEvents: the list has the focus and the keys
            <div
              key={commit.state}
              id={`commit-${first + at}`}
              role="option"
              class={commit.isAncestor ? "commit" : "commit elsewhere"}
              aria-selected={first + at === current}
              aria-posinset={first + at + 1}
              aria-setsize={commits.length}
              onClick={() => choose(commit)}
            >
              <Entry commit={commit} pin={pin} />
            </div>
          ))}
        </div>
      </div>
    </nav>
  );
}
