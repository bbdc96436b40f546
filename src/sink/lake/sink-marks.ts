// What a sink records in a table beside its offsets: whether it appends or upserts, and which topics the rows came from.

import type { OpenTable, TableWriter } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import type { TargetContext } from "../model/target.ts";
import type { LakeSettings, TableSettings } from "./settings.ts";
import { OFFSETS, StoredOffsets } from "./stored-offsets.ts";

const MODE = "lakekit.sink.mode/";
/** Lines of a file have no offsets to name their topic by. */
const INPUTS = "lakekit.sink.inputs/";

/**
 * Whole numbers, as Delta's marks must be. An upserting sink also notes whether the keys of a single value that it has
 * seen were the table's identifier. It only ever raises that.
 */
export const Mode = { appends: 0, upserts: 1, keysIdentify: 2, keysDiffer: 3 } as const;

export class SinkMarks {
  readonly #writer: TableWriter;
  readonly #table: TableSettings;
  readonly #context: TargetContext;
  readonly #suffix: string;

  constructor(writer: TableWriter, table: TableSettings, context: TargetContext) {
    this.#writer = writer;
    this.#table = table;
    this.#context = context;
    this.#suffix = `${context.name}/${table.branch}`;
  }

  get mode(): number | undefined {
    const text = this.#writer.mark(MODE + this.#suffix);
    return text === undefined ? undefined : Number(text);
  }

  get hasOtherUpserters(): boolean {
    return [...this.#writer.markNames()].some(
      (name) =>
        name.startsWith(MODE) && name !== MODE + this.#suffix && Number(this.#writer.mark(name)) !== Mode.appends,
    );
  }

  /** Those of every sink that has written to this branch. */
  #landedTopics(): string[] {
    const isDelta = this.#writer.snapshot.format === "delta";
    return [...this.#writer.markNames()].flatMap((name) => {
      if (!name.startsWith(OFFSETS) && !name.startsWith(INPUTS)) return [];
      const parts = name.split("/");
      if (isDelta && name.startsWith(OFFSETS)) parts.pop();
      const topic = parts.pop()!;
      return parts.join("/").endsWith(`/${this.#table.branch}`) ? topic : [];
    });
  }

  /** A topic beside this one that has been landed in the table, or that the config sends to it. */
  otherTopic(topic: string, { routeField, listed }: LakeSettings): string | undefined {
    const { route, name } = this.#table;
    const isSent = (source: string): boolean => {
      if (routeField) return false;
      if (listed.length > 0 && !route) return true;
      const routed = this.#context.routeOf(source);
      return routed !== undefined && (route?.test(routed) ?? routed.toLowerCase() === name);
    };
    return [...this.#landedTopics(), ...this.#context.topics().filter(isSent)].find((other) => other !== topic);
  }

  /** To append to rows that were upserted would add duplicates. A sink that recorded no mode upserted by id columns. */
  async refuseUndecided(handle: OpenTable): Promise<void> {
    const [{ name, branch, isUndecided }, { format }, { mode }] = [this.#table, this.#writer.snapshot, this];
    if (!isUndecided || mode === Mode.appends) return;
    const hasWritten = this.#context.tracksOffsets
      ? new StoredOffsets(this.#writer, this.#context.name, branch).hasAny
      : (await handle.scan({ limit: 1 }).count()) > 0n;
    if (mode === undefined && !hasWritten) return;
    throw new LakeError(
      "invalid-argument",
      `this sink may have been upserting into ${name}, and id columns or change events alone do not ask for that; ` +
        `set ${format}.tables.upsert-mode-enabled=true to go on upserting, or false to append`,
    );
  }

  /** They go with every commit, since Delta may let a mark expire that is not renewed. */
  marksFor(keyMode: number = Mode.upserts): [string, string][] {
    const [{ isKeyed, idColumns }, { tracksOffsets, unwrapsChanges }] = [this.#table, this.#context];
    if (!isKeyed && idColumns.length === 0 && !unwrapsChanges && this.mode === undefined) return [];
    const mode = isKeyed ? Math.max(keyMode, this.mode ?? 0) : Mode.appends;
    const inputs = tracksOffsets ? [] : this.#context.topics();
    return [
      [MODE + this.#suffix, String(mode)],
      ...inputs.map((topic): [string, string] => [`${INPUTS}${this.#suffix}/${topic}`, "1"]),
    ];
  }
}
