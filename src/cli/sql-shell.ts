// `lakekit sql` on a terminal: a query ends with a semicolon, Tab completes names, and Ctrl-C stops the one that runs.
import { appendFileSync, mkdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { type Catalog, LakeError, type QueryOptions, query, sql, sqlFunctions } from "../api/index.ts";
import { clearProgress, harmless, UsageError, warn, writeNote } from "./messages.ts";

const HISTORY_LINES = 1000;
const KEYWORDS =
  "SELECT DISTINCT FROM WHERE GROUP BY HAVING ORDER LIMIT OFFSET WITH JOIN LEFT RIGHT FULL CROSS USING UNION INTERSECT EXCEPT VALUES CASE WHEN THEN ELSE END CAST BETWEEN LIKE EXISTS NULL OVER PARTITION FILTER INTERVAL UNNEST ROLLUP CUBE EXPLAIN ANALYZE INSERT INTO UPDATE DELETE MERGE MATCHED CREATE TABLE";
const [PROMPT, GOES_ON] = ["lakekit> ", "     ... "];
const QUOTED = /'[^']*('|$)|"[^"]*("|$)|--.*|\/\*[\s\S]*?(\*\/|$)/g;

function historyFile(): string {
  return join(process.env.XDG_STATE_HOME || join(homedir(), ".local", "state"), "lakekit", "sql-history");
}

/** The newest first. A shell works without its history, so no failure here is one of the shell's. */
function readHistory(): string[] {
  try {
    return readFileSync(historyFile(), "utf8")
      .split("\n")
      .filter(Boolean)
      .slice(-HISTORY_LINES)
      .map((line) => harmless(line))
      .reverse();
  } catch {
    return [];
  }
}

/** A query with a signed address in it is not kept. */
function keep(line: string): void {
  if (/:\/\/[^'\s]*[?@]/.test(line)) return;
  try {
    mkdirSync(dirname(historyFile()), { recursive: true, mode: 0o700 });
    appendFileSync(historyFile(), `${line}\n`, { mode: 0o600 });
  } catch {}
}

/** Adds the names of functions, tables and columns as they become known. */
async function gatherWords(words: Set<string>, options: QueryOptions): Promise<void> {
  const add = (name: string): unknown =>
    words.add(harmless(/^[\p{L}_][\p{L}\p{N}_.]*$/u.test(name) ? name : `"${name.replaceAll('"', '""')}"`));
  const names = Object.keys(options.tables ?? {});
  for (const name of [...names, ...(await sqlFunctions()).flatMap((one) => one.names)]) add(name);
  for (const name of names) {
    const stream = await query(sql`SELECT * FROM ${sql.column(name)}`, { ...options, onWarning() {} })
      .prepare()
      .catch(() => {});
    for (const column of stream?.columns ?? []) add(column.name);
  }
  for await (const { table } of (options.catalog as Catalog | undefined)?.tables().rows() ?? []) add(table as string);
}

export async function runShell(
  options: QueryOptions,
  run: (text: string, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const [words, leaving] = [new Set(KEYWORDS.split(" ")), new AbortController()];
  gatherWords(words, { ...options, signal: leaving.signal }).catch(() => {});
  const completer = (line: string): [string[], string] => {
    const typed = /[\p{L}\p{N}_.]*$/u.exec(line)![0];
    const [hits, start] = [typed, typed.slice(typed.lastIndexOf(".") + 1)]
      .map((part) => [[...words].filter((word) => word.toLowerCase().startsWith(part.toLowerCase())), part] as const)
      .find(([found]) => found.length > 0) ?? [[], typed];
    return [
      hits.map(
        (word) =>
          start + (/[a-z]/.test(start) && KEYWORDS.includes(word) ? word.toLowerCase() : word).slice(start.length),
      ),
      start,
    ];
  };
  const lines = createInterface({
    input: process.stdin,
    output: process.stderr,
    completer,
    history: readHistory(),
    historySize: HISTORY_LINES,
    prompt: PROMPT,
  });
  let [typed, running]: [string, AbortController?] = [""];
  lines.on("SIGINT", () => {
    if (running) return running.abort();
    typed = "";
    lines.write("", { ctrl: true, name: "e" });
    lines.write("", { ctrl: true, name: "u" });
    lines.setPrompt(PROMPT);
    lines.prompt();
  });
  lines.on("close", () => leaving.abort());
  writeNote("End a query with a semicolon. Tab completes names, Ctrl-C stops a query, and Ctrl-D leaves.");
  lines.prompt();
  for await (const line of lines) {
    if (!typed && /^\s*(\\q|\.?(exit|quit))\s*;?\s*$/i.test(line)) break;
    if (line.trim()) keep(line);
    typed = `${typed}${line}\n`.trimStart();
    if (/;\s*$/.test(typed.replace(QUOTED, (part) => (/^['"]/.test(part) ? "_" : "")))) {
      running = new AbortController();
      await run(typed, running.signal).catch((error: unknown) => {
        if (!(error instanceof LakeError || error instanceof UsageError)) throw error;
        warn(error.message);
      });
      clearProgress();
      [typed, running] = ["", undefined];
    }
    if (leaving.signal.aborted) continue;
    lines.setPrompt(typed ? GOES_ON : PROMPT);
    lines.prompt();
  }
  lines.close();
}
