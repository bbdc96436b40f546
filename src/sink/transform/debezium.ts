// Three ways to take the row out of Debezium's envelope: its own, Iceberg's and ClickHouse's.
import type { Config } from "../config/config.ts";
import { badRecord, badValue, type Change, type SinkRecord } from "../model/record.ts";
import { defineSchema, type Integer, optionalOf, perSchema, toInteger } from "../model/schema.ts";
import { addHeader } from "./headers.ts";
import {
  type CreateTransform,
  EMPTY_STRUCT,
  fieldAdder,
  fieldOf,
  keepNulls,
  MILLISECONDS,
  NOTHING,
  optional,
  partOf,
  setPart,
  type Transform,
  type Typed,
} from "./transform.ts";

interface ChangeEvent {
  readonly change: Change;
  readonly envelope: Typed;
  /** The row after the change, or before a delete. A delete that has none gives its key. */
  readonly row: Typed;
}

const CHANGES = new Map<unknown, Change>([
  ["r", "insert"],
  ["c", "insert"],
  ["u", "update"],
  ["d", "delete"],
  ["t", "truncate"],
]);
const [STRING, LONG] = [optional("string"), optional("int64")];
const text = (value: string | null): Typed => ({ schema: STRING, value });
const asOptional = perSchema(optionalOf);

/** Records that are no envelopes, such as heartbeats and tombstones, pass by. Logical messages are dropped. */
function unwrapping(apply: (event: ChangeEvent, record: SinkRecord) => Typed | undefined): Transform {
  return (record) => {
    const envelope = partOf(record, "value");
    const op = fieldOf(envelope, "op").value;
    if (op === null) return true;
    if (op === "m") return false;
    const change = CHANGES.get(op);
    if (!change) throw badValue("the change event has an unknown op", op);
    let row = change === "truncate" ? EMPTY_STRUCT : fieldOf(envelope, change === "delete" ? "before" : "after");
    if (row.value === null && change === "delete") row = partOf(record, "key");
    if (row.value === null || row.schema.type !== "struct") throw badRecord(`the change event (op ${op}) has no row`);
    record.change = change;
    const result = apply({ change, envelope, row }, record);
    if (result) setPart(record, "value", result.schema, result.value);
    return result !== undefined;
  };
}

function deleteModeOf(config: Config): string {
  const modes = ["drop", "tombstone", "rewrite", "rewrite-with-tombstone", "delete-to-tombstone"] as const;
  const older = config.choice("delete.handling.mode", ["drop", "rewrite", "none"], "none");
  const keepsTombstones = !config.boolean("drop.tombstones", true);
  const fallback =
    older === "none" ? "tombstone" : older === "rewrite" && keepsTombstones ? "rewrite-with-tombstone" : older;
  return config.choice("delete.tombstone.handling.mode", modes, fallback);
}

/** Parts of the envelope to keep, each given as `path` or `path:name`. */
function factsOf(config: Config, key: string): { name: string; path: string[] }[] {
  const prefix = config.verbatim(`${key}.prefix`) ?? "__";
  return config.list(key).map((item) => {
    const [path, name] = item.split(":").map((part) => part.trim()) as [string, string?];
    return { name: prefix + (name ?? path.replaceAll(".", "_")), path: path.split(".") };
  });
}

function factOf(envelope: Typed, path: readonly string[]): Typed {
  const places = [[], ["source"], ["transaction"]].map((parent) => fieldOf(envelope, ...parent, ...path));
  const { schema, value } = places.find((found) => found !== NOTHING) ?? NOTHING;
  return { schema: asOptional(schema), value };
}

export const extractNewRecordState: CreateTransform = (config) => {
  const mode = deleteModeOf(config);
  const routeField = config.string("route.by.field");
  const [fields, headers] = [factsOf(config, "add.fields"), factsOf(config, "add.headers")];
  const names = fields.map(({ name }) => name);
  const rewrites = mode.startsWith("rewrite");
  const add = fieldAdder(rewrites ? [...names, "__deleted"] : names);
  keepNulls(config);
  const unwrap = unwrapping(({ change, envelope, row }, record) => {
    const topic = routeField && fieldOf(row, routeField).value;
    if (topic) record.topic = String(topic);
    if ((change === "delete" || change === "truncate") && mode === "drop") return undefined;
    // A rewritten delete is a row that stays, marked; and where rows stay, so do they after a truncate.
    if (change === "truncate" && mode === "rewrite") return undefined;
    if (change === "delete") record.change = rewrites ? "update" : "tombstone";
    for (const { name, path } of headers) addHeader(record, name, factOf(envelope, path));
    const added = fields.map(({ path }) => factOf(envelope, path));
    if (rewrites) added.push(text(String(change === "delete")));
    return added.length > 0 ? add(row, added) : row;
  });
  return (record) => (record.value === null ? mode === "rewrite-with-tombstone" : unwrap(record));
};

export const icebergDebezium: CreateTransform = (config) => {
  const pattern = config.string("cdc.target.pattern", "{db}.{table}");
  const facts = ["op", "ts", "offset", "source", "target"];
  const [plain, keyed, add] = [fieldAdder(facts), fieldAdder([...facts, "key"]), fieldAdder(["_cdc"])];
  return unwrapping(({ change, envelope, row }, record) => {
    const source = (name: string): unknown => fieldOf(envelope, "source", name).value;
    const [db, table] = [String(source("schema") ?? source("db")), String(source("table"))];
    const time = fieldOf(envelope, "ts_ms").value;
    const cdc = [
      text(change[0]!.toUpperCase()),
      { schema: MILLISECONDS, value: Number.isSafeInteger(time) ? time : null },
      { schema: LONG, value: record.message.offset },
      text(`${db}.${table}`),
      text(pattern.replace(/\{db\}|\{table\}/g, (name) => (name === "{db}" ? db : table))),
    ];
    return add(row, [
      record.key === null ? plain(EMPTY_STRUCT, cdc) : keyed(EMPTY_STRUCT, [...cdc, partOf(record, "key")]),
    ]);
  });
};

/** SQL Server's three hexadecimal parts, in 24, 32 and 8 bits. */
function packLsn(lsn: unknown): bigint {
  const [, file, block, slot] = /^([\da-f]+):([\da-f]+):([\da-f]+)$/i.exec(String(lsn)) ?? [];
  const bits = (count: number, hex = "0"): bigint => BigInt.asUintN(count, BigInt(`0x${hex}`));
  return (bits(24, file) << 40n) | (bits(32, block) << 8n) | bits(8, slot);
}

/** The place of a change in its database's log, as ClickHouse's connector numbers it. */
function versionOf(envelope: Typed): Integer {
  const [lsn, gtid, position, commit, change] = ["lsn", "gtid", "pos", "commit_lsn", "change_lsn"].map(
    (name) => fieldOf(envelope, "source", name).value,
  );
  const sequence = /^[^:]+:(\d+)$/.exec(String(gtid))?.[1];
  const found = [lsn, sequence && BigInt(sequence), position].find(
    (value) => typeof value === "bigint" || Number.isSafeInteger(value),
  );
  return toInteger(found === undefined ? (packLsn(commit) << 64n) | packLsn(change) : BigInt(found as Integer));
}

/** For `debeziumCDCEnabled`: rows for a ReplacingMergeTree(_version, is_deleted). */
export function clickHouseDebezium(): Transform {
  const [add, version, flag] = [
    fieldAdder(["_version", "is_deleted"]),
    defineSchema({ type: "decimal", scale: 0 }),
    optional("int8"),
  ];
  return unwrapping(({ change, envelope, row }) =>
    add(row, [
      { schema: version, value: versionOf(envelope) },
      { schema: flag, value: Number(change === "delete") },
    ]),
  );
}
