// ClickHouse as a sink's target. It has no transactions, so a range of offsets is claimed before it is inserted, and is
// sent again under the same deduplication token until it is known to be stored.
import { prefetch, remember } from "../../api/extension.ts";
import type { LakeError } from "../../api/index.ts";
import { isRow, type Position, partitionKey, type RecordBatch, type SinkRecord } from "../model/record.ts";
import { type AssignedPartition, type CreateTarget, type Target, unsafeToResume } from "../model/target.ts";
import { randomUUID } from "../node.ts";
import { clickHouseDebezium } from "../transform/debezium.ts";
import type { Transform } from "../transform/transform.ts";
import { type Claim, type ClaimStore, type ClaimWrite, CONNECTOR_VERSION, NOWHERE, resumeAt } from "./claim.ts";
import { Claims } from "./claims.ts";
import { connect } from "./connection.ts";
import { Deduplication } from "./deduplication.ts";
import { GroupClaims } from "./group-claims.ts";
import { Server } from "./server.ts";
import { InsertInDoubt } from "./server-error.ts";
import { type Insert, ServerTable } from "./server-table.ts";
import { readSettings, type TableName } from "./settings.ts";
import { foreignRows } from "./take-over.ts";

/** A partition's records that wait for a flush. */
interface Lane {
  readonly partition: AssignedPartition;
  records: SinkRecord[];
  /** The offset after the last that was read. */
  next: number | undefined;
  /** The newest that is stored. If it is not done, exactly its range is sent first. */
  claim: Claim | undefined;
}

const INSERTS_AT_ONCE = 4;
/** A claim that is older than this is checked again before an insert, since the process may have stood still. */
const TRUSTED_MS = 2000;
const MOST_ROUTES = 10_000;

const rangeOf = ({ partition, claim }: ClaimWrite): string =>
  `offsets ${claim.from} to ${claim.to - 1} of ${partitionKey(partition)}`;

function inDoubt(what: string, table: string, cause = ""): LakeError {
  const remedy = "a table with a deduplication window needs no stop, and exactlyOnce=false would repeat them";
  return unsafeToResume(`${what} may or may not be in ${table}, which cannot deduplicate${cause}; ${remedy}`);
}

class ClickHouseTarget implements Target {
  readonly flushIntervalMs: number;
  readonly readsKeys: boolean;
  readonly transforms: readonly Transform[];
  readonly #server: Server;
  readonly #deduplication: Deduplication;
  readonly #claims: ClaimStore | undefined;
  readonly #tables = new Map<string, ServerTable>();
  readonly #routes = new Map<string, ServerTable>();
  #lanes = new Map<string, Lane>();
  #held = { rows: 0, bytes: 0 };

  constructor(server: Server) {
    const { settings, context } = server;
    this.flushIntervalMs = settings.flushMs;
    this.readsKeys = settings.unwrapsDebezium;
    this.transforms = settings.unwrapsDebezium ? [clickHouseDebezium()] : [];
    this.#server = server;
    this.#deduplication = new Deduplication(server);
    if (context.tracksOffsets && !settings.mayRepeat)
      this.#claims = settings.isExactlyOnce ? new Claims(server) : new GroupClaims(context);
  }

  #table(name: TableName): ServerTable {
    return remember(
      this.#tables,
      JSON.stringify([name.database, name.table]),
      () => new ServerTable(this.#server, this.#deduplication, name),
    );
  }

  #tableOf(topic: string): ServerTable {
    return remember(this.#routes, topic, () => this.#table(this.#server.settings.route(topic)));
  }

  async check(): Promise<void> {
    const { settings, context } = this.#server;
    await this.#server.facts();
    for (const table of new Set(
      context
        .topics()
        .map((topic) => context.routeOf(topic))
        .flatMap((topic) => (topic === undefined ? [] : this.#tableOf(topic))),
    )) {
      await table.refresh();
      if (!table.exists && !settings.skipsMissingTables) throw table.missing();
    }
  }

  /** Another connector's row is set aside for good, since the table will not be empty at the next start. */
  async #readClaims(claims: ClaimStore, partitions: readonly AssignedPartition[]): Promise<(Claim | undefined)[]> {
    await claims.create();
    const stored = await claims.read(partitions);
    const foreign = await foreignRows(this.#server, partitions, stored);
    if (foreign.length === 0) return stored;
    const claim = { version: CONNECTOR_VERSION + 1, from: NOWHERE, to: NOWHERE, isDone: true };
    await claims.claim(foreign.map((partition) => ({ partition, claim })));
    this.#server.context.log.info("the connector's state is not used, since the table is empty", {
      partitions: foreign.map(partitionKey),
    });
    return claims.read(partitions);
  }

  async assign(partitions: readonly AssignedPartition[]): Promise<(number | undefined)[]> {
    const stored = this.#claims ? await this.#readClaims(this.#claims, partitions) : [];
    const lanes = partitions.map((partition, at): Lane => {
      const claim = stored[at];
      // The group is ahead of an unfinished range only if someone has gone on without exactlyOnce.
      return {
        partition,
        records: [],
        next: undefined,
        claim: claim && (partition.groupOffset ?? -1) >= claim.to ? { ...claim, isDone: true } : claim,
      };
    });
    for (const { partition, claim } of lanes) {
      if (claim?.topicId && partition.topicId && claim.topicId !== partition.topicId)
        throw unsafeToResume(
          `the topic ${partition.topic} has been deleted and made again since its offsets were stored`,
        );
      if (claim?.doubtedIn) throw inDoubt(rangeOf({ partition, claim }), claim.doubtedIn);
      if (claim && !claim.isDone) await this.#deduplication.check(rangeOf({ partition, claim }), claim);
    }
    this.#lanes = new Map(lanes.map((lane) => [partitionKey(lane.partition), lane]));
    this.#held = { rows: 0, bytes: 0 };
    return lanes.map(({ claim, partition }) => {
      const start = resumeAt(claim);
      return start !== undefined && claim!.isDone ? Math.max(start, partition.groupOffset ?? 0) : start;
    });
  }

  async write(batches: readonly RecordBatch[]): Promise<boolean> {
    const { settings, context } = this.#server;
    for (const batch of batches) {
      const lane = this.#lanes.get(partitionKey(batch))!;
      for (const record of batch.records) {
        if (isRow(record)) lane.records.push(record);
        else context.count("records_skipped", this.#tableOf(record.topic).label, 1);
      }
      lane.next = batch.nextOffset;
      this.#held.rows += batch.records.length;
      this.#held.bytes += batch.bytes;
    }
    // Decoded records take several times their size.
    return this.#held.rows >= settings.flushRows || this.#held.bytes >= context.bufferBytes / 4;
  }

  #byTable(records: readonly SinkRecord[]): Map<ServerTable, SinkRecord[]> {
    const groups = new Map<ServerTable, SinkRecord[]>();
    let [topic, group] = ["", [] as SinkRecord[]];
    for (const record of records) {
      if (record.topic !== topic || group.length === 0)
        [topic, group] = [record.topic, remember(groups, this.#tableOf(record.topic), () => [])];
      group.push(record);
    }
    return groups;
  }

  /** Evolves each table once for all the ranges, and gives each range's inserts. */
  async #encode(ranges: readonly (readonly SinkRecord[])[]): Promise<[ServerTable, Insert][][]> {
    const groups = ranges.map((records) => this.#byTable(records));
    for (const table of new Set(groups.flatMap((group) => [...group.keys()])))
      await table.prepare(groups.map((group) => group.get(table) ?? []));
    const encoded: [ServerTable, Insert][][] = [];
    for (const group of groups) {
      encoded.push([]);
      for (const [table, records] of group) encoded.at(-1)!.push([table, await table.encode(records)]);
    }
    return encoded;
  }

  async flush(): Promise<Position[]> {
    const lanes = [...this.#lanes.values()].filter(({ next }) => next !== undefined);
    if (this.#routes.size > MOST_ROUTES) for (const known of [this.#routes, this.#tables]) known.clear();
    const held = lanes.flatMap(({ partition, records: [first], next }): ClaimWrite[] =>
      first ? [{ partition, claim: { version: 1, from: first.message.offset, to: next!, isDone: false } }] : [],
    );
    try {
      await this.#sendRanges(lanes.filter(({ claim, next }) => claim && !claim.isDone && next! >= claim.to));
      const ready = lanes.filter(({ claim, records }) => claim?.isDone !== false && records.length > 0);
      await this.#sendRanges(ready.filter((lane) => this.#isWorthClaiming(lane)));
      await this.#sendTogether(ready);
    } catch (error) {
      if (!(error instanceof InsertInDoubt)) throw error;
      // Else a restart would send them again.
      await this.#claims?.claim(held.map((write) => ({ ...write, claim: { ...write.claim, doubtedIn: error.table } })));
      throw inDoubt(held.map(rangeOf).join(", "), error.table, ` (${error.message})`);
    }
    this.#held = { rows: 0, bytes: 0 };
    return lanes
      .filter(({ claim }) => claim?.isDone !== false)
      .map(({ partition, next }) => ({ ...partition, offset: next! }));
  }

  /** A claim costs an insert for each partition, which gains nothing where no table keeps tokens. */
  #isWorthClaiming({ records }: Lane): boolean {
    return this.#claims !== undefined && [...this.#byTable(records).keys()].some(({ window }) => !window?.remedy);
  }

  /** Sends what the lanes still hold, in one insert for each table. */
  async #sendTogether(lanes: readonly Lane[]): Promise<void> {
    const [inserts] = await this.#encode([([] as SinkRecord[]).concat(...lanes.map((lane) => lane.records.splice(0)))]);
    for (const [table, insert] of inserts!) {
      const marks = { time: Date.now(), blocks: await this.#deduplication.countBlocks([table]) };
      // The token makes a retry of this very insert harmless, and keeps equal rows from being taken for one.
      await table.send(insert, randomUUID(), async (mayRepeat) => {
        if (mayRepeat) await this.#deduplication.check("the last insert", marks);
      });
    }
  }

  /** Sends each lane's unfinished range, or else claims and sends all that it holds. */
  async #sendRanges(lanes: readonly Lane[]): Promise<void> {
    if (lanes.length === 0) return;
    const { context, settings } = this.#server;
    const ranges = lanes.map(({ claim, records }) => {
      const cut = claim?.isDone === false ? records.findIndex(({ message }) => message.offset >= claim.to) : -1;
      return records.splice(0, cut < 0 ? records.length : cut);
    });
    const encoded = await this.#encode(ranges);
    const counts = await this.#deduplication.countBlocks(new Set(encoded.flat().map(([table]) => table)));
    const writes = lanes.map(({ partition, claim, next }, at): ClaimWrite => {
      if (claim?.isDone === false) return { partition, claim };
      const blocks = counts.filter(({ database, table }) =>
        encoded[at]!.some(([{ name }]) => name.database === database && name.table === table),
      );
      const range = { from: ranges[at]![0]!.message.offset, to: next!, isDone: false };
      return {
        partition,
        claim: {
          version: (claim?.version ?? 0) + 1,
          ...range,
          topicId: partition.topicId,
          resetAt: claim?.resetAt,
          nonce: settings.isExactlyOnce ? undefined : randomUUID(),
          time: Date.now(),
          blocks,
        },
      };
    });
    const claimedAt = Date.now();
    const fresh = writes.filter(({ claim }, at) => claim !== lanes[at]!.claim);
    await this.#claims!.claim(fresh);
    const send = async (at: number): Promise<void> => {
      const write = writes[at]!;
      const isFresh = fresh.includes(write);
      let isBegun = false;
      const guard = async (mayRepeat: boolean): Promise<void> => {
        const isTrusted = isFresh && Date.now() - claimedAt < TRUSTED_MS;
        if (!isTrusted) await this.#claims!.verify([write]);
        // A claim in ClickHouse still holds after another process has sent its range. One in the group does not.
        const mayBeSent = !isBegun && (!isFresh || (!isTrusted && settings.isExactlyOnce));
        if (mayRepeat || mayBeSent) await this.#deduplication.check(rangeOf(write), write.claim);
        isBegun = true;
      };
      for (const [table, insert] of encoded[at]!) await table.send(insert, this.#claims!.tokenOf(write), guard);
    };
    for await (const _ of prefetch([...writes.keys()], INSERTS_AT_ONCE, send));
    await context.rejectionsSent();
    const done = writes.map(({ partition, claim }) => ({
      partition,
      claim: { ...claim, version: claim.version + 1, isDone: true, time: undefined, blocks: undefined },
    }));
    await this.#claims!.finish(done);
    for (const [at, lane] of lanes.entries()) lane.claim = done[at]!.claim;
  }

  async storedOffsets(partitions: readonly AssignedPartition[]): Promise<(number | undefined)[]> {
    return ((await this.#claims?.read(partitions)) ?? []).map(resumeAt);
  }

  async resetOffsets(positions: readonly (AssignedPartition & Position)[]): Promise<void> {
    // The group's notes go with its offsets.
    if (!this.#claims || !this.#server.settings.isExactlyOnce) return;
    await this.#claims.create();
    const stored = await this.#claims.read(positions);
    const writes = positions.flatMap((partition, at) => {
      const [claim, { offset, topicId }] = [stored[at], partition];
      // To start where the connector stopped is to vouch for its row, whose token a new claim would lose.
      if (claim?.version === CONNECTOR_VERSION && !claim.isDone && claim.from === offset) return [];
      const version = (claim?.version ?? 0) + 1;
      return { partition, claim: { version, from: offset, to: offset, isDone: true, topicId, resetAt: version } };
    });
    await this.#claims.claim(writes);
  }

  close(): Promise<void> {
    return this.#server.connection.close();
  }
}

export const createClickHouseTarget: CreateTarget = (config, context) => {
  const settings = readSettings(config);
  return new ClickHouseTarget(new Server(connect(config, settings), settings, context));
};
