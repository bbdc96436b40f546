// A table drops an insert whose token it remembers. This finds out whether it does, and for how long.
import { hasCode } from "../../api/extension.ts";
import { unsafeToResume } from "../model/target.ts";
import { isTable, quoteTable, type Server } from "./server.ts";
import type { TableName } from "./settings.ts";

/** For how many blocks and seconds a table remembers a token. */
export interface DeduplicationWindow {
  readonly blocks: number;
  readonly seconds: number;
  readonly engine: string;
  /** What to do, if it remembers none. */
  readonly remedy: string | undefined;
}

/** When an insert was first sent, and how many blocks each of its tables had taken by then. */
export interface WindowMarks {
  readonly time?: number | undefined;
  readonly blocks?: readonly (TableName & { readonly count: number })[] | undefined;
}

const REPLICATED = /^(Replicated|Shared)/;
/** The least that any release has had, for a user who may not read the server's. */
const DEFAULTS = [
  { name: "replicated_deduplication_window", value: "100" },
  { name: "replicated_deduplication_window_seconds", value: "3600" },
];

export class Deduplication {
  readonly #server: Server;
  readonly #denied = new Set<string>();

  constructor(server: Server) {
    this.#server = server;
  }

  /** Only `exactlyOnce` needs more rights than inserting does. */
  async #rowsOf<Row>(table: string, select: string): Promise<Row[] | undefined> {
    try {
      return this.#denied.has(table) ? undefined : await this.#server.rows<Row>(select);
    } catch (error) {
      if (this.#server.settings.isExactlyOnce || !hasCode(error, "unauthorized")) throw error;
      this.#denied.add(table);
      this.#server.context.log.warn("the deduplication window cannot be watched without SELECT on a table", { table });
      return undefined;
    }
  }

  async windowOf(name: TableName): Promise<DeduplicationWindow> {
    const { engine = "", definition = "" } = (await this.#server.engineOf(name)) ?? {};
    const select = "SELECT name, value FROM system.merge_tree_settings WHERE name LIKE '%deduplication_window%'";
    const defaults = (await this.#rowsOf<(typeof DEFAULTS)[0]>("system.merge_tree_settings", select)) ?? DEFAULTS;
    const setting = (key: string): number =>
      Number(
        new RegExp(`\\b${key} = '?(\\d+)`).exec(definition)?.[1] ??
          defaults.find((row) => row.name === key)?.value ??
          0,
      );
    const isReplicated = REPLICATED.test(engine);
    const key = `${isReplicated ? "" : "non_"}replicated_deduplication_window`;
    const [blocks, seconds] = [setting(key), isReplicated ? setting(`${key}_seconds`) : Infinity];
    let remedy: string | undefined;
    if (!engine.endsWith("MergeTree")) remedy = "insert into a table of the MergeTree family";
    else if (blocks === 0 || seconds === 0)
      remedy = `run ALTER TABLE ${quoteTable(name)} MODIFY SETTING ${key} = 10000`;
    else if (!this.#server.settings.keepsTokens) remedy = "leave inserts synchronous and deduplicated";
    return { blocks, seconds, engine, remedy };
  }

  /** A number that grows by at least one with each block inserted. A replicated table numbers each partition's apart. */
  async #blocksOf(name: TableName, { engine }: DeduplicationWindow): Promise<number | undefined> {
    const newest = `SELECT max(max_block_number) + 1 AS block FROM system.parts WHERE ${isTable(name)} GROUP BY partition_id`;
    const select = `SELECT toString(${REPLICATED.test(engine) ? "sum" : "max"}(block)) AS blocks FROM (${newest})`;
    const rows = await this.#rowsOf<{ blocks: string }>("system.parts", select);
    return rows && Number(rows[0]!.blocks);
  }

  /** Of those tables that deduplicate. */
  async countBlocks(
    tables: Iterable<{ readonly name: TableName; readonly window: DeduplicationWindow | undefined }>,
  ): Promise<NonNullable<WindowMarks["blocks"]>> {
    const blocks = [];
    for (const { name, window } of tables) {
      const count = window && !window.remedy ? await this.#blocksOf(name, window) : undefined;
      if (count !== undefined) blocks.push({ ...name, count });
    }
    return blocks;
  }

  /** Refuses to send `what` again if one of its tables may have forgotten the token. */
  async check(what: string, { time, blocks = [] }: WindowMarks): Promise<void> {
    for (const { count, ...name } of blocks) {
      const window = await this.windowOf(name);
      const since = ((await this.#blocksOf(name, window)) ?? count) - count;
      if (since <= 0 || (since < window.blocks && Date.now() - time! < window.seconds * 1000)) continue;
      throw unsafeToResume(
        `${what} may or may not be in ${name.database}.${name.table}, and its deduplication window may have passed (${since} blocks since)`,
      );
    }
  }
}
