// `exactlyOnce=true`: claims are rows of a table in ClickHouse.
import { encodeUtf8, prefetch } from "../../api/extension.ts";
import type { TopicPartition } from "../model/record.ts";
import { outdated } from "../model/target.ts";
import { type Claim, type ClaimStore, type ClaimWrite, CONNECTOR_VERSION } from "./claim.ts";
import { quoteText } from "./connection.ts";
import { onCluster, quoteTable, type Server } from "./server.ts";
import { ServerError } from "./server-error.ts";
import type { TableName } from "./settings.ts";

const TABLE = "lakekit_sink_state";
const COLUMNS = "(key String, version UInt64, claim String)";
const [BAD_ARGUMENTS, NO_KEEPER, UNKNOWN_ENGINE, KEEPER_ERROR] = [36, 139, 56, 999];
const WRITES_AT_ONCE = 8;
const plainKey = ({ topic, partition }: TopicPartition): string => `${topic}-${partition}`;

export class Claims implements ClaimStore {
  readonly #server: Server;
  readonly #name: TableName;
  #engine: string | undefined;

  constructor(server: Server) {
    this.#server = server;
    this.#name = { database: server.settings.database, table: TABLE };
  }

  #keyOf(partition: TopicPartition): string {
    return `${this.#server.context.name}/${plainKey(partition)}`;
  }

  /**
   * A table drops whatever comes under a token that it knows, so no other sink, and no other topic of this name, may
   * have the same. Only a range that ClickHouse's connector left unfinished goes under the token that it had there.
   */
  tokenOf({ partition, claim }: ClaimWrite): string {
    const range = `${plainKey(partition)}-${claim.from}-${claim.to - 1}`;
    if (claim.version === CONNECTOR_VERSION) return range;
    return [this.#server.context.name, claim.topicId ?? "", claim.resetAt ?? 0, range].join("/");
  }

  async #find(): Promise<string | undefined> {
    this.#engine ??= (await this.#server.engineOf(this.#name))?.engine;
    return this.#engine;
  }

  async create(): Promise<void> {
    if (await this.#find()) return;
    const { path, cluster } = this.#server.settings.state;
    const create = `CREATE TABLE IF NOT EXISTS ${quoteTable(this.#name)}`;
    try {
      await this.#server.run(
        `${create}${onCluster(cluster)} ${COLUMNS} ENGINE = KeeperMap(${quoteText(`${path}-lakekit/${this.#name.database}`)}) PRIMARY KEY key`,
      );
    } catch (error) {
      if (!(error instanceof ServerError) || ![BAD_ARGUMENTS, NO_KEEPER, UNKNOWN_ENGINE].includes(error.serverCode))
        throw error;
      const window = "non_replicated_deduplication_window = 10000";
      await this.#server.run(
        `${create} ${COLUMNS} ENGINE = ReplacingMergeTree(version) ORDER BY key SETTINGS ${window}`,
      );
      this.#server.context.log.info("the server has no KeeperMap, so the state is in a table of that one server", {
        table: TABLE,
      });
    }
    await this.#find();
  }

  async #readOwn(partitions: readonly TopicPartition[]): Promise<(Claim | undefined)[]> {
    const keys = partitions.map((partition) => this.#keyOf(partition));
    if (keys.length === 0 || !(await this.#find())) return keys.map(() => undefined);
    const select = `SELECT key, argMax(claim, version) AS newest FROM ${quoteTable(this.#name)} WHERE key IN (${keys.map(quoteText)}) GROUP BY key`;
    const found = new Map(
      (await this.#server.rows<{ key: string; newest: string }>(select)).map(({ key, newest }) => [
        key,
        JSON.parse(newest),
      ]),
    );
    return keys.map((key) => found.get(key));
  }

  /** Where there is none of ours, it gives the connector's row, which may be any connector's. */
  async read(partitions: readonly TopicPartition[]): Promise<(Claim | undefined)[]> {
    const own = await this.#readOwn(partitions);
    const connector = { ...this.#name, table: this.#server.settings.state.connectorTable };
    if (own.every(Boolean) || !(await this.#server.engineOf(connector))) return own;
    const select = `SELECT key, minOffset, maxOffset, state FROM ${quoteTable(connector)} WHERE key IN (${partitions.map(plainKey).map(quoteText)})`;
    const rows = await this.#server.rows<{ key: string; minOffset: string; maxOffset: string; state: string }>(select);
    return partitions.map((partition, at) => {
      const row = rows.find(({ key }) => key === plainKey(partition));
      return (
        own[at] ??
        (row && {
          version: CONNECTOR_VERSION,
          from: Number(row.minOffset),
          to: Number(row.maxOffset) + 1,
          isDone: row.state !== "BEFORE_PROCESSING",
        })
      );
    });
  }

  #insert(writes: readonly ClaimWrite[], settings: Record<string, string>): Promise<void> {
    const lines = writes.map(({ partition, claim }) =>
      JSON.stringify({ key: this.#keyOf(partition), version: claim.version, claim: JSON.stringify(claim) }),
    );
    return this.#server.connection.insert(
      `${quoteTable(this.#name)} (key, version, claim)`,
      "JSONEachRow",
      encodeUtf8(lines.join("\n")),
      { async_insert: "0", ...settings },
    );
  }

  /** Has no effect if that version has been written: Keeper refuses it, and a plain table takes it for a duplicate. */
  async #writeOnce(write: ClaimWrite): Promise<void> {
    const [key, { claim }] = [this.#keyOf(write.partition), write];
    if (this.#engine !== "KeeperMap")
      return this.#insert([write], { insert_deduplication_token: `${key}/${claim.version}` });
    const strict = { keeper_map_strict_mode: "1" };
    const update = `UPDATE version = ${claim.version}, claim = ${quoteText(JSON.stringify(claim))} WHERE key = ${quoteText(key)} AND version = ${claim.version - 1}`;
    await (claim.version === 1
      ? this.#insert([write], strict)
      : this.#server.connection.run(`ALTER TABLE ${quoteTable(this.#name)} ${update}`, strict)
    ).catch((error) => {
      if (
        !(error instanceof ServerError) ||
        error.serverCode !== KEEPER_ERROR ||
        !/Node exists|Bad version/i.test(error.message)
      )
        throw error;
    });
  }

  async #writeEach(writes: readonly ClaimWrite[]): Promise<void> {
    for await (const _ of prefetch(writes, WRITES_AT_ONCE, (write) =>
      this.#server.context.retry("storing a range", () => this.#writeOnce(write)),
    ));
  }

  async verify(writes: readonly ClaimWrite[]): Promise<void> {
    const stored = await this.read(writes.map(({ partition }) => partition));
    const lost = writes.find(({ claim }, at) => JSON.stringify(claim) !== JSON.stringify(stored[at]));
    if (lost) throw outdated(`another process has moved on in ${plainKey(lost.partition)}`);
  }

  async claim(writes: readonly ClaimWrite[]): Promise<void> {
    await this.#writeEach(writes);
    await this.verify(writes);
  }

  /** Whoever finishes a range writes the same, so there is no race to settle. */
  async finish(writes: readonly ClaimWrite[]): Promise<void> {
    if (this.#engine === "KeeperMap") await this.#writeEach(writes);
    else if (writes.length > 0) await this.#server.context.retry("storing a range", () => this.#insert(writes, {}));
  }
}
