// Answers the page's questions, and only ever reads.

import {
  checkWholeNumber,
  formatName,
  invalidArgument,
  OpenTable,
  parseName,
  sqlName,
  withoutSecrets,
} from "../api/extension.ts";
import { type FieldRow, LakeError, type RowStream, sqlFunctions } from "../api/index.ts";
import type { Answers, HeldHead, Questions } from "./answers.ts";
import { columnProfile, profiledPaths } from "./column-profile.ts";
import { commitCounts, historyOf, listCommits, readChanges } from "./commits.ts";
import { mindingExpiry, openState } from "./expiry.ts";
import { fileLayout } from "./file-layout.ts";
import { health } from "./health.ts";
import { heldSheet } from "./held-sheet.ts";
import { type Lake, stateOf, tableAt, type View } from "./lake.ts";
import { readOnlyQuery } from "./read-only-query.ts";
import { Recent } from "./recent.ts";
import { schemaEvolution } from "./schema-evolution.ts";
import { headOf, readCells, type Sheet } from "./sheet.ts";
import { TableSheet } from "./table-sheet.ts";

const [KEPT_STATES, KEPT_SHEETS] = [32, 8];
const MOST_BLOCK_ROWS = 1000;
const MOST_CELL_CHARACTERS = 2 ** 24;

/** What a question is about: the state of its `pin` or `sheet`, and that sheet. Each throws if the question names none. */
interface Asked {
  readonly view: View;
  readonly sheet: Sheet;
  readonly optionalView: View | undefined;
  readonly signal: AbortSignal;
}

type Answering = { [Name in keyof Answers]: (question: Questions[Name], asked: Asked) => Promise<Answers[Name]> };

export interface ViewerService {
  /** Nothing if there is no such question. */
  answer(name: string, question: Readonly<Record<string, string>>, signal: AbortSignal): Promise<unknown> | undefined;
  download(sheet: string, signal: AbortSignal): Promise<{ name: string; rows: RowStream }>;
}

function numberOf(what: string, text: string, most = Number.MAX_SAFE_INTEGER): number {
  const number = Number(text);
  checkWholeNumber(what, number, 0, most);
  return number;
}

async function describeState({ table, name }: View, compactCommand: ((table: string) => string) | undefined) {
  const { formatVersion = "", partitionBy, features, dataFiles: files, wantsCompaction: reason } = await table.info();
  const facts = {
    [table.format === "delta" ? "protocol" : "format version"]: formatVersion,
    "partitioned by": partitionBy.join(", "),
    features: features.join(", "),
  };
  const [profiled, fields] = [profiledPaths(table), [] as (FieldRow & { hasProfile: boolean })[]];
  for await (const field of table.fields().rows()) fields.push({ ...field, hasProfile: profiled.has(field.column) });
  return {
    facts: Object.entries(facts).filter(([, text]) => text),
    files,
    fields,
    advice: reason && compactCommand ? { reason, command: compactCommand(formatName(name)) } : undefined,
  };
}

async function evolutionOf(table: OpenTable, signal: AbortSignal): Promise<Answers["evolution"]> {
  const states = (await listCommits(table)).filter(({ isAncestor }) => isAncestor).map(({ state }) => state);
  // Iceberg's schema may have changed since its last snapshot.
  return schemaEvolution([...states.reverse(), ""], async (state) => {
    try {
      return OpenTable.sourceOf(state ? await tableAt(table, state, signal) : table).snapshot.scope.fields;
    } catch (error) {
      if (!(error instanceof LakeError) || ["io", "aborted"].includes(error.code)) throw error;
      return undefined;
    }
  });
}

export function viewerService(lake: Lake, compactCommand: (table: string) => string): ViewerService {
  const views = new Recent<View>(KEPT_STATES);
  const sheets = new Recent<{ sheet: Sheet; view: View | undefined; name: string }>(KEPT_SHEETS);

  const hold = async (name: string, asked: Asked, ...[stream, arrange]: HeldArguments): Promise<HeldHead> => {
    const [{ signal, optionalView: view }, started] = [asked, performance.now()];
    const sheet = await heldSheet(stream, signal, arrange);
    const { rows, isCut } = sheet;
    const milliseconds = Math.round(performance.now() - started);
    return { ...(await headOf(sheet, signal)), sheet: sheets.add({ sheet, view, name }), rows, isCut, milliseconds };
  };

  const answering: Answering = {
    lake: async () => ({ isCatalog: lake.catalog !== undefined, start: lake.start }),
    functions: async () => (await sqlFunctions()).map(({ names }) => names[0]!),
    async namespace({ name }, { signal }) {
      if (!lake.catalog) throw invalidArgument("the viewer was not opened on a catalog");
      const parent = name ? parseName(name) : [];
      const named = (labels: string[]) => labels.map((label) => ({ name: formatName([...parent, label]), label }));
      const { namespaces, tables } = await lake.catalog.children(parent, signal);
      return { namespaces: named(namespaces), tables: named(tables) };
    },
    async table(question, { signal }) {
      const view = await lake.open(question.table, signal);
      const { table, name } = view;
      return {
        commits: await listCommits(table),
        pin: views.add(view),
        name: name.join("."),
        sqlName: name.map(sqlName).join("."),
        location: withoutSecrets(table.location),
        format: table.format,
        state: stateOf(table),
      };
    },
    async state({ pin, state }, { view, signal }) {
      if (!state) return { pin, ...(await describeState(view, compactCommand)) };
      const past = { ...view, table: await openState(view.table, state, signal) };
      return { ...(await mindingExpiry(past, signal, () => describeState(past, undefined))), pin: views.add(past) };
    },
    counts: ({ state }, { view, signal }) => commitCounts(view.table, state, signal),
    async commit(_, { view: { table } }) {
      const { parameters, summary } = (await historyOf(table)).get(stateOf(table)!) ?? {};
      return { ...parameters, ...summary } as Answers["commit"];
    },
    evolution: (_, { view, signal }) => evolutionOf(view.table, signal),
    layout: (_, { view, signal }) => fileLayout(OpenTable.sourceOf(view.table), signal),
    check: ({ deep }, { view, signal }) => health(view, Boolean(deep), signal),
    profile: ({ column }, { view, signal }) => columnProfile(view.table, column, signal),

    async rows({ where = "" }, { view, signal }) {
      const sheet = new TableSheet(view.table, where);
      const [head, { paths, omitted }] = [await headOf(sheet, signal), sheet];
      return { ...head, sheet: sheets.add({ sheet, view, name: view.name.at(-1)! }), paths, omitted };
    },
    changes: (_, asked) =>
      readChanges(asked.view.table, asked.signal, (changes) =>
        hold("changes", asked, async (signal) => changes(signal), typeFirst),
      ),
    query: ({ sql }, asked) =>
      hold("result", asked, async (signal) => (await readOnlyQuery(sql, lake, asked.optionalView, signal)).prepare()),
    plan: async ({ sql, analyze }, { optionalView, signal }) =>
      (await readOnlyQuery(sql, lake, optionalView, signal)).explain({ analyze: Boolean(analyze) }),

    size: (_, { sheet, signal }) => sheet.count?.(signal) ?? Promise.reject(invalidArgument("its size is known")),
    block: ({ offset, count, only }, { sheet, signal }) =>
      readCells(
        sheet,
        numberOf("the offset", offset),
        numberOf("the count", count, MOST_BLOCK_ROWS),
        signal,
        only
          ? [...new Set(only.split(",").map((text) => numberOf("a column", text, sheet.fields.length - 1)))]
          : undefined,
      ),
    async cell({ row, column }, { sheet, signal }) {
      const columns = [numberOf("the column", column, sheet.fields.length - 1)];
      const [cells] = await readCells(sheet, numberOf("the row", row), 1, signal, columns, MOST_CELL_CHARACTERS);
      if (!cells) throw invalidArgument(`there is no row ${row}`);
      const [text = null] = cells;
      return { text, isCut: text !== null && text.length >= MOST_CELL_CHARACTERS && text.endsWith("…") };
    },
  };

  async function answer(name: keyof Answers, question: Readonly<Record<string, string>>, signal: AbortSignal) {
    const opened = question.sheet ? sheets.get(question.sheet) : undefined;
    const view = question.pin ? views.get(question.pin) : opened?.view;
    const needed = <T>(what: string, found: T | undefined): T => {
      if (found === undefined) throw invalidArgument(`this question needs a ${what}`);
      return found;
    };
    const asked: Asked = {
      get view() {
        return needed("pin", view);
      },
      get sheet() {
        return needed("sheet", opened).sheet;
      },
      optionalView: view,
      signal,
    };
    return mindingExpiry<unknown>(view, signal, async () => answering[name](question as never, asked));
  }

  return {
    answer: (name, question, signal) =>
      Object.hasOwn(answering, name) ? answer(name as keyof Answers, question, signal) : undefined,
    async download(id, signal) {
      const { sheet, name } = sheets.get(id);
      return { name, rows: await sheet.stream(signal) };
    },
  };
}

type HeldArguments = [stream: Sheet["stream"], arrange?: Parameters<typeof heldSheet>[2]];

/** Changes end with their type, their commit and its time. The last two are the same in every row of one commit. */
function typeFirst({ length }: readonly unknown[]): number[] {
  return [length - 3, ...Array(length - 3).keys()];
}
