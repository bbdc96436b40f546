// Small pieces that several tabs use.

import { type ComponentChildren, createContext, type VNode } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Problem } from "../answers.ts";
import type { Asking } from "./ask.ts";
import { go } from "./place.ts";

/** Opens the table afresh, and so asks every question again. */
export const Refresh = createContext<() => void>(() => {});

/** The line of a filter or query that has a fault, with the word there marked. */
function Marked({ text, position }: { text: string; position: number }): VNode {
  const before = text.slice(0, position).split("\n").at(-1)!.slice(-80);
  const [, word, after] = /^([\p{L}\p{M}\p{N}_]+|[^\n]?)(.{0,80})/u.exec(text.slice(position))!;
  return (
    <pre class="marked">
      {before}
      <mark>{word || " "}</mark>
      {after}
    </pre>
  );
}

export function Failure(props: { problem: Problem; retry: () => void; text?: string | undefined }): VNode {
  const { message, code, position } = props.problem;
  const refresh = useContext(Refresh);
  const toPresent = (): void => {
    go({ state: "" });
    refresh();
  };
  const ways = { expired: ["Show the present", toPresent], stale: ["Refresh", refresh], lost: [] } as const;
  const isOutdated = Object.hasOwn(ways, code);
  const [label, action] = isOutdated ? ways[code as keyof typeof ways] : ["Try again", props.retry];
  return (
    <div class="failure" role="alert">
      <p class={isOutdated ? "warning" : code === "aborted" ? "faint" : "error"}>{message}</p>
      {position !== undefined && props.text !== undefined ? (
        <Marked text={props.text} position={position} />
      ) : (
        label && (
          <button type="button" onClick={action}>
            {label}
          </button>
        )
      )}
    </div>
  );
}

/** An answer once it is there. `text` is the filter or query that was asked. */
export function Answered<T>(props: {
  asking: Asking<T>;
  text?: string | undefined;
  children: (answer: T) => ComponentChildren;
}): VNode {
  const { answer, problem, again } = props.asking;
  if (problem) return <Failure problem={problem} retry={again} text={props.text} />;
  return <>{answer === undefined ? <p class="faint waiting">Loading…</p> : props.children(answer)}</>;
}

export function CopyButton({ text }: { text: string }): VNode {
  const [copied, setCopied] = useState<{ text: string; said: string }>();
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(text).then(
      () => setCopied({ text, said: "Copied" }),
      () => setCopied({ text, said: "The browser refused" }),
    );
  return (
    <button type="button" onClick={copy} aria-live="polite">
      {copied?.text === text ? copied.said : "Copy"}
    </button>
  );
}

export function Downloads({ sheet }: { sheet: string }): VNode {
  return (
    <span class="downloads">
      Download{" "}
      <a href={`download?sheet=${sheet}&format=csv`} download>
        CSV
      </a>{" "}
      <a href={`download?sheet=${sheet}&format=parquet`} download>
        Parquet
      </a>
    </span>
  );
}

export function Facts({ facts }: { facts: readonly (readonly [string, string | null])[] }): VNode {
  return (
    <dl class="facts">
      {facts.map(([name, text]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd class={text === null ? "null" : undefined}>{text ?? "null"}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Links, so that each choice has an address. */
export function Tabs(props: {
  label: string;
  current: string;
  tabs: readonly (readonly [name: string, title: ComponentChildren])[];
  href: (name: string) => string;
}): VNode {
  return (
    <nav class="tabs" aria-label={props.label}>
      {props.tabs.map(([name, title]) => (
        <a key={name} href={props.href(name)} aria-current={name === props.current ? "page" : undefined}>
          {title}
        </a>
      ))}
    </nav>
  );
}
