// Questions to the server. One that the page no longer needs is aborted, which stops its work there too.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Answers, Problem, Questions } from "../answers.ts";

const UNREACHABLE: Problem = { message: "The viewer does not answer. Is lakekit ui still running?", code: "io" };
const TOO_LONG: Problem = {
  message: "This is too long for the viewer. Run it with lakekit sql.",
  code: "limit-exceeded",
};
/** The server takes a mebibyte of address and headers. */
const MOST_ADDRESS_BYTES = 1_000_000;

/** Rejects with a `Problem`. */
export async function ask<Name extends keyof Answers>(
  name: Name,
  question: Questions[Name],
  signal?: AbortSignal,
): Promise<Answers[Name]> {
  const parts = Object.entries(question).filter((part): part is [string, string] => part[1] !== undefined);
  const address = `api/${name}?${new URLSearchParams(parts)}`;
  if (address.length > MOST_ADDRESS_BYTES) throw TOO_LONG;
  const reply = await fetch(address, { signal: signal ?? null }).catch(() => Promise.reject(UNREACHABLE));
  const answer = await reply.json().catch(() => Promise.reject(UNREACHABLE));
  return reply.ok ? answer : Promise.reject(answer);
}

export interface Asking<T> {
  readonly answer?: T | undefined;
  readonly problem?: Problem | undefined;
  readonly isWaiting: boolean;
  /** The last answer, even if it was to an earlier question. */
  readonly last: T | undefined;
  again(): void;
  cancel(): void;
}

/** Asks whenever the question changes, unless it is `undefined`. An answer is only ever given with its own question. */
export function useAnswer<Name extends keyof Answers>(
  name: Name,
  question: Questions[Name] | undefined,
): Asking<Answers[Name]> {
  const [attempt, setAttempt] = useState(0);
  const key = question && JSON.stringify([name, question, attempt]);
  const [outcome, setOutcome] = useState<{ key?: string; answer?: Answers[Name]; problem?: Problem }>({});
  const [running, last] = [useRef<AbortController>(null), useRef<Answers[Name]>(undefined)];
  useEffect(() => {
    if (!key) return undefined;
    const controller = new AbortController();
    const settle = (result: typeof outcome): unknown => controller.signal.aborted || setOutcome({ key, ...result });
    running.current = controller;
    ask(name, question, controller.signal).then(
      (answer) => settle({ answer }),
      (problem: Problem) => settle({ problem }),
    );
    return () => {
      controller.abort();
      setOutcome({});
    };
  }, [key]);
  const { answer, problem } = outcome.key === key ? outcome : {};
  last.current = answer ?? last.current;
  return {
    answer,
    problem,
    last: last.current,
    isWaiting: key !== undefined && outcome.key !== key,
    again: () => setAttempt((before) => before + 1),
    cancel() {
      running.current?.abort();
      setOutcome({ key: key!, problem: { message: "Cancelled.", code: "aborted" } });
    },
  };
}
