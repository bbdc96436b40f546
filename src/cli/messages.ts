import { terminalWidth, writeError } from "./process.ts";

/** Control characters, and the invisible ones that reorder or break the text around them. */
const HARMFUL = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };
const BAR_DELAY_MILLISECONDS = 1000;
const BAR_INTERVAL_MILLISECONDS = 100;
const CLEAR_LINE = "\r\x1b[2K";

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

let nextBarAt = BAR_DELAY_MILLISECONDS;
let barIsShown = false;

/** Draws a bar on a terminal, once the command has taken a second. */
export function showProgress(fraction: number | undefined | "unbounded", detail: () => string): void {
  const now = process.uptime() * 1000;
  if (now < nextBarAt || fraction === 1) return;
  nextBarAt = now + BAR_INTERVAL_MILLISECONDS;
  const width = terminalWidth("stderr");
  if (width === undefined) return;
  const filled = Math.floor(Number(fraction) * 24);
  const bar =
    typeof fraction !== "number"
      ? fraction
        ? `${Math.floor(now / 1000)} s`
        : "planning"
      : `${"█".repeat(filled)}${"░".repeat(24 - filled)} ${Math.floor(fraction * 100)}%`;
  writeError(CLEAR_LINE + `${bar}  ${detail()}`.slice(0, width - 1));
  barIsShown = true;
}

export function clearProgress(): void {
  if (barIsShown) writeError(CLEAR_LINE);
  barIsShown = false;
}

export function writeNote(text: string): void {
  clearProgress();
  writeError(`${harmless(text, true)}\n`);
}

export function warn(message: string): void {
  writeNote(`lakekit: ${message}`);
}
