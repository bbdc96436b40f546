import type { Answers, Question } from "../answers.ts";

export type Content = Node | string | false | null | undefined | readonly Content[];

function nodesOf(content: Content): (Node | string)[] {
  if (Array.isArray(content)) return content.flatMap(nodesOf);
  return content ? [content as Node | string] : [];
}

/** `spec` is a tag and its classes, such as `span.faint`. Strings always become text, never markup. */
export function element(
  spec: string,
  content?: Content,
  attributes: Readonly<Record<string, string | false>> = {},
): HTMLElement {
  const [tag, ...classes] = spec.split(".");
  const made = document.createElement(tag!);
  made.classList.add(...classes.filter(Boolean));
  made.append(...nodesOf(content));
  for (const [name, value] of Object.entries(attributes)) if (value !== false) made.setAttribute(name, value);
  return made;
}

export const byId = (id: string): HTMLElement => document.getElementById(id)!;

export function fill(id: string, content: Content): void {
  byId(id).replaceChildren(...nodesOf(content));
}

export async function ask<Name extends keyof Answers>(
  name: Name,
  question: Question,
  signal: AbortSignal,
): Promise<Answers[Name]> {
  const query = new URLSearchParams(Object.entries(question).filter(([, value]) => value));
  const reply = await fetch(`api/${name}?${query}`, { signal });
  const answer = await reply.json();
  if (!reply.ok) throw new Error(answer.error);
  return answer;
}

/** Fills an element with what `load` gives, or with its failure, unless the page has moved on by then. */
export async function show(id: string, signal: AbortSignal, load: () => Promise<Content>): Promise<void> {
  fill(id, element("span.faint", "Loading…"));
  const content = await load().catch((error: Error) => element("span.error", error.message));
  if (!signal.aborted) fill(id, content);
}

export function formatCount(count: number, noun = ""): string {
  return `${count.toLocaleString("en")}${noun && ` ${noun}${count === 1 ? "" : "s"}`}`;
}

export function formatSize(bytes: number): string {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** The address of the same filter at another state. */
export function linkTo(state: string | null): string {
  const place = new URLSearchParams(location.hash.slice(1));
  place.set("state", state ?? "");
  return `#${place}`;
}
