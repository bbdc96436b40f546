// Iceberg and Delta tables as a sink's target. Offsets are stored in the same commit as their rows, which is what makes
// each record land once.

import { BrokenRule, OpenTable, pause, remember, transact } from "../../api/extension.ts";
import { DroppedFields } from "../model/dropped-fields.ts";
import { plainText } from "../model/json-text.ts";
import {
  badRecord,
  badValue,
  type Change,
  type Position,
  partitionKey,
  type RecordBatch,
  type SinkRecord,
} from "../model/record.ts";
import type { AssignedPartition, CreateTarget, Target } from "../model/target.ts";
import { fieldOf, partOf, type Transform } from "../transform/transform.ts";
import { checkWritable } from "./check-writable.ts";
import { KeyIndex } from "./key-index.ts";
import { type Lake, LakeTable, newestWriter } from "./lake-table.ts";
import { type LakeFormat, readSettings, type TableSettings } from "./settings.ts";
import { SinkMarks } from "./sink-marks.ts";
import { StoredOffsets } from "./stored-offsets.ts";
import { Upkeep } from "./upkeep.ts";
import { PLAIN_NAME, Warehouse } from "./warehouse.ts";

const CDC_OPS = new Map<unknown, Change>([
  ["D", "delete"],
  ["T", "truncate"],
]);
/** A route field must not be able to fill the memory with tables. */
const MOST_TABLES = 5000;
/** A process that shares a table leaves it alone for two to four times as long as its commit took, up to this. */
const MOST_YIELD_MS = 10_000;

/** A field whose own name has dots counts too, as after Flatten. */
function textAt(record: SinkRecord, path: readonly string[]): string | undefined {
  const whole = partOf(record, "value");
  const { schema, value } =
    [fieldOf(whole, ...path), fieldOf(whole, path.join("."))].find((found) => found.value !== null) ?? whole;
  return value === whole.value || value === null || value === undefined ? undefined : plainText(schema, value);
}

/** The library's error shows the row. */
function withoutRow(error: unknown): never {
  throw error instanceof BrokenRule ? badRecord(`a record breaks ${error.rule}`) : error;
}

const refusePartial: Transform = ({ isPartial }) => {
  if (isPartial)
    throw badRecord(
      "the update has only the changed fields; set Debezium's capture.mode to change_streams_update_full",
    );
  return true;
};

class LakeTarget implements Target {
  readonly readsKeys: boolean;
  readonly transforms: readonly Transform[];
  readonly #lake: Lake;
  readonly #upkeep: Upkeep;
  readonly #listed: readonly TableSettings[];
  readonly #tables = new Map<string, LakeTable>();
  readonly #dropped = new Map<string, DroppedFields>();
  readonly #positions = new Map<string, AssignedPartition & Position>();
  readonly #intervalMs: number;
  #yieldMs = 0;
  #partitions = new Map<string, AssignedPartition>();

  constructor(lake: Lake) {
    const { intervalMs, hasKeyedTables, cdcField, listed, of } = lake.settings;
    const readOp: Transform = (record) => {
      record.change = CDC_OPS.get(textAt(record, cdcField!)?.toUpperCase()) ?? record.change;
      return true;
    };
    // Processes that started together should not commit together for ever.
    this.#intervalMs = intervalMs * (1 - Math.random() / 10);
    this.readsKeys = hasKeyedTables;
    this.transforms = [...(cdcField ? [readOp] : []), ...(hasKeyedTables ? [refusePartial] : [])];
    this.#lake = lake;
    this.#upkeep = new Upkeep(lake);
    this.#listed = listed.map(of);
  }

  /** Commits that follow each other closely would starve another process's, and a compaction of upserted rows. */
  get flushIntervalMs(): number {
    if (this.#upkeep.isCompactingKeyed) return Infinity;
    return this.#lake.context.isShared() ? Math.max(this.#intervalMs, this.#yieldMs) : this.#intervalMs;
  }

  #newTable(name: string): LakeTable {
    const { context, settings } = this.#lake;
    const remedy = settings.evolves
      ? "add it by hand"
      : `set ${settings.format}.tables.evolve-schema-enabled=true, or add it by hand`;
    return new LakeTable(
      this.#lake,
      name,
      [...this.#partitions.values()],
      remember(this.#dropped, name, () => new DroppedFields(context, name, remedy)),
    );
  }

  async #openTable(name: string): Promise<LakeTable> {
    const table = this.#newTable(name);
    this.#tables.set(name, table);
    await table.open();
    return table;
  }

  async check(): Promise<void> {
    const { warehouse, settings, context } = this.#lake;
    // Any name shows whether the catalog answers.
    if (this.#listed.length === 0) await (await warehouse.open("lakekit.check"))?.close();
    for (const own of this.#listed) {
      const handle = await warehouse.open(own.name);
      if (!handle && !settings.creates) throw this.#newTable(own.name).missing();
      if (!handle) continue;
      try {
        const writer = await newestWriter(handle);
        checkWritable(writer, own);
        await new SinkMarks(writer, own, context).refuseUndecided(handle);
      } finally {
        await handle.close();
      }
    }
  }

  async #closeTables(): Promise<void> {
    for (const table of this.#tables.values()) await table.close();
    this.#tables.clear();
    this.#positions.clear();
  }

  /** The group's offset is committed after the tables', so nothing below it is missing from any. */
  async assign(partitions: readonly AssignedPartition[]): Promise<(number | undefined)[]> {
    await this.#closeTables();
    this.#partitions = new Map(partitions.map((partition) => [partitionKey(partition), partition]));
    const tables: LakeTable[] = [];
    for (const { name } of this.#listed) tables.push(await this.#openTable(name));
    return partitions.map((partition) => {
      const least = leastOf(tables.map((table) => table.storedOffset(partitionKey(partition))));
      return least === undefined ? undefined : Math.max(least, partition.groupOffset ?? 0);
    });
  }

  #tablesFor(record: SinkRecord): readonly string[] {
    const { routeField } = this.#lake.settings;
    const text = routeField ? textAt(record, routeField) : record.topic;
    if (text === undefined) return [];
    if (this.#listed.length > 0)
      return this.#listed.filter(({ route }) => route?.test(text) ?? !routeField).map(({ name }) => name);
    const name = text.toLowerCase();
    if (this.#tables.has(name)) return [name];
    if (!PLAIN_NAME.test(name) || (this.#lake.settings.format === "iceberg" && !name.includes(".")))
      throw badValue("the record's route is not a table's name, such as sales.orders", text);
    if (this.#tables.size >= MOST_TABLES) throw badRecord(`the records name more than ${MOST_TABLES} tables`);
    return [name];
  }

  async write(batches: readonly RecordBatch[]): Promise<boolean> {
    const { context, settings } = this.#lake;
    const isRouted = settings.routeField || this.#listed.length === 0 || this.#listed.some(({ route }) => route);
    const routed = new Map<string, Map<string, SinkRecord[]>>();
    const runOf = (name: string, key: string): SinkRecord[] =>
      remember(
        remember(routed, name, () => new Map()),
        key,
        () => [],
      );
    for (const batch of batches) {
      const key = partitionKey(batch);
      this.#positions.set(key, { ...this.#partitions.get(key)!, offset: batch.nextOffset });
      for (const name of isRouted ? [] : settings.listed) {
        const run = runOf(name, key);
        for (const record of batch.records) run.push(record);
      }
      for (const record of isRouted ? batch.records : []) {
        try {
          const names = this.#tablesFor(record);
          if (names.length === 0) context.count("records_skipped", "", 1);
          for (const name of names) runOf(name, key).push(record);
        } catch (error) {
          context.reject(record.message, error);
        }
      }
    }
    for (const [name, runs] of routed)
      await (this.#tables.get(name) ?? (await this.#openTable(name))).write(runs).catch(withoutRow);
    return [...this.#tables.values()].reduce((sum, { bytes }) => sum + bytes, 0) > context.bufferBytes;
  }

  async flush(): Promise<Position[]> {
    const positions = [...this.#positions.values()];
    const { context } = this.#lake;
    // One process looks after the tables: the one that has the first partition.
    const keeps = this.#partitions.has(partitionKey({ topic: context.topics()[0]!, partition: 0 }));
    while (this.#upkeep.isCompactingKeyed && !context.isInterrupted()) await pause(0, undefined, undefined);
    let slowest = 0;
    for (const [name, table] of this.#tables) {
      slowest = Math.max(slowest, await table.flush(positions, keeps).catch(withoutRow));
      // Someone may make it meanwhile.
      if (!table.exists) for (const known of [this.#tables, this.#dropped]) known.delete(name);
    }
    this.#positions.clear();
    this.#yieldMs = Math.min(MOST_YIELD_MS, slowest * (2 + 2 * Math.random()));
    if (keeps) this.#upkeep.offer(Array.from(this.#tables.values(), ({ own }) => own));
    return positions;
  }

  async storedOffsets(partitions: readonly AssignedPartition[]): Promise<(number | undefined)[]> {
    const all: (StoredOffsets | undefined)[] = [];
    for (const { name, branch } of this.#listed) {
      const handle = await this.#lake.warehouse.open(name, branch);
      all.push(
        handle &&
          new StoredOffsets(await newestWriter(handle).finally(() => handle.close()), this.#lake.context.name, branch),
      );
    }
    return partitions.map((partition) => leastOf(all.map((offsets) => offsets?.of(partition))));
  }

  async resetOffsets(positions: readonly (AssignedPartition & Position)[]): Promise<void> {
    const { warehouse, context } = this.#lake;
    if (this.#listed.length === 0)
      context.log.warn(
        "only the group's offsets are set, since records name their tables; to set a table's, list it in a copy of the config",
      );
    for (const table of this.#listed) {
      const handle = await warehouse.openBranch(table);
      if (!handle) continue;
      await transact(OpenTable.targetOf(handle), "append", {}, (transaction) =>
        transaction.commit(async (writer) => {
          const own = new SinkMarks(writer, table, context);
          await own.refuseUndecided(handle);
          const offsets = new StoredOffsets(writer, context.name, table.branch);
          return { writer, marks: new Map([...offsets.marksFor(positions), ...own.marksFor()]) };
        }),
      ).finally(() => handle.close());
    }
  }

  async close(): Promise<void> {
    await this.#upkeep.close();
    await this.#closeTables();
  }
}

function leastOf(offsets: readonly (number | undefined)[]): number | undefined {
  return offsets.length === 0 || offsets.includes(undefined) ? undefined : Math.min(...(offsets as number[]));
}

export function lakeTargetFor(format: LakeFormat): CreateTarget {
  return (config, context) => {
    const settings = readSettings(config, format, context);
    return new LakeTarget({
      settings,
      context,
      warehouse: new Warehouse(config, settings, context),
      index: new KeyIndex(settings.indexBytes, (table, keys) => context.count("keys_read", table, keys)),
    });
  };
}
