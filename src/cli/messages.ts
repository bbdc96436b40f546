import type { GenericFormatter, SingleBar } from "cli-progress";
import { terminalWidth, writeError } from "./process.ts";

/** Control characters, and the invisible ones that reorder or break the text around them. */
const HARMFUL = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const BAR_DELAY_MILLISECONDS = 1000;

/** Wrong usage, which ends the command with status 2. */
export class UsageError extends Error {}

/** Text that a terminal shows and does not obey. */
export function harmless(text: string, keepLines = false): string {
  return text.replace(HARMFUL, (character) => {
    if (keepLines && character === "\n") return character;
    return SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

/** Text as one word of a command that is meant to be pasted into a shell. */
export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

export function formatCount(count: number | bigint, noun?: string): string {
  const digits = String(count).replace(/\B(?=(\d{3})+$)/g, ",");
  return noun ? `${digits} ${noun}${Number(count) === 1 ? "" : "s"}` : digits;
}

export function formatBytes(bytes: number | bigint): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(1, Number(bytes))) / 10));
  return `${(Number(bytes) / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

let bar: SingleBar | undefined;
let isBarLoaded = false;
let hasEnded = false;

/** Draws a bar on a terminal, once the command has taken a second. */
export function showProgress(fraction: number | undefined | "unbounded", detail: () => string): void {
  if (process.uptime() * 1000 < BAR_DELAY_MILLISECONDS || fraction === 1) return;
  if (!isBarLoaded) void loadBar();
  if (!bar || hasEnded) return;
  const state = { fraction, detail };
  if (bar.isActive) bar.update(Number(fraction) || 0, state);
  else bar.start(1, Number(fraction) || 0, state);
}

async function loadBar(): Promise<void> {
  isBarLoaded = true;
  if (terminalWidth("stderr") === undefined) return;
  const { Format, Presets, SingleBar } = (await import("cli-progress")).default;
  const format: GenericFormatter = (options, { progress }, { fraction, detail }) => {
    const waiting = fraction ? `${Math.floor(process.uptime())} s` : "planning";
    const drawn = `${Format.BarFormat(progress, options)} ${Math.floor(progress * 100)}%`;
    return `${typeof fraction === "number" ? drawn : waiting}  ${detail()}`;
  };
  // With `linewrap`, the library cuts the line to fit, and leaves the terminal's settings alone.
  bar = new SingleBar({ format, barsize: 24, clearOnComplete: true, linewrap: true }, Presets.shades_classic);
}

export function clearProgress(): void {
  bar?.stop();
}

/** A bar keeps the process alive, so work that outlasts a failure must not start another. */
export function endProgress(): void {
  hasEnded = true;
  clearProgress();
}

export function writeNote(text: string): void {
  clearProgress();
  writeError(`${harmless(text, true)}\n`);
}

export function warn(message: string): void {
  writeNote(`lakekit: ${message}`);
}
