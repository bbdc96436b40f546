// Hive's metastore, from version 2.3 on. Field numbers are those of hive_metastore.thrift. A swap is made under the
// table's lock, as Java and PyIceberg do, and also names the pointer that it expects, which newer servers check.

import { platform } from "#platform";
import type { LakeErrorCode } from "../../base/lake-error.ts";
import { abortError, hasCode, LakeError, messageOf, unlessMissing, unsupported } from "../../base/lake-error.ts";
import type { Socket } from "../../base/platform/platform.ts";
import type { TableMetadata } from "../../formats/iceberg/metadata.ts";
import { joinPath } from "../../storage/location.ts";
import { Settings } from "../../storage/settings.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import { pauseBeforeRetry } from "../../table/write/retry.ts";
import type { Access, NamespaceProperties } from "../backend.ts";
import type { CatalogSettings } from "../settings.ts";
import { required } from "../settings.ts";
import type { Name } from "../table-name.ts";
import { formatName } from "../table-name.ts";
import {
  currentFields,
  databaseOf,
  databaseProperties,
  hiveType,
  icebergParameters,
  notLakeTable,
  pointerIn,
} from "./hive-tables.ts";
import type { Pointer, PointerStore } from "./pointer-store.ts";
import { moved, updatedProperties } from "./pointer-store.ts";
import type { Fields, Thrift } from "./thrift-client.ts";
import { callThrift, fromThrift, thrift, Wire } from "./thrift-client.ts";

const [EXCLUSIVE, TABLE_LEVEL, ACQUIRED, WAITING] = [3, 2, 1, 2];
const LOCK_MILLISECONDS = 180_000;
const SILENCE_MILLISECONDS = 60_000;
const TABLES_PER_CALL = 200;

const { text, struct, texts } = thrift;
/** What each exception of a method means, from field 1 on. Any other is a failure of the server. */
type Meanings = readonly (LakeErrorCode | undefined)[];
type Call = (method: string, args: Fields, meanings?: Meanings) => Promise<Thrift | undefined>;

function pointerOf(table: Fields): Pointer | undefined {
  const storage = fromThrift.struct(table[7]);
  return pointerIn(
    fromThrift.texts(table[9]),
    fromThrift.text(storage[2]),
    fromThrift.texts(fromThrift.struct(storage[7])[3]),
  );
}

function newTable(name: Name, owner: string): Fields {
  const serde = struct({ 2: text("org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"), 3: texts({}) });
  return {
    1: text(name[1]!),
    2: text(databaseOf(name.slice(0, -1))),
    3: text(owner),
    4: thrift.int(Math.floor(Date.now() / 1000)),
    7: struct({
      3: text("org.apache.hadoop.mapred.FileInputFormat"),
      4: text("org.apache.hadoop.mapred.FileOutputFormat"),
      7: serde,
    }),
    8: thrift.list(Wire.Struct, []),
    9: texts({ EXTERNAL: "TRUE" }),
    12: text("EXTERNAL_TABLE"),
  };
}

function pointedAt(table: Fields, metadata: TableMetadata, previous: string | undefined, keepsColumns = false): Thrift {
  const columns = currentFields(metadata).map(({ name, type }) => struct({ 1: text(name), 2: text(hiveType(type)) }));
  // Java writes these from the snapshot, so they would go stale.
  const kept = Object.entries(fromThrift.texts(table[9])).filter(
    ([key]) => !/^(current-s|snapshot-count$|num(Files|Rows)$|totalSize$|metadata_hash$)/.test(key),
  );
  return struct({
    ...table,
    7: struct({
      ...fromThrift.struct(table[7]),
      ...(!keepsColumns && { 1: thrift.list(Wire.Struct, columns) }),
      2: text(metadata.location),
    }),
    9: texts({ ...Object.fromEntries(kept), ...icebergParameters(metadata, previous) }),
  });
}

const isLocking = ({ properties }: TableMetadata, settings: Settings): boolean =>
  new Settings(Object.fromEntries(properties)).flag("engine.hive.lock-enabled") ??
  settings.flag("iceberg.engine.hive.lock-enabled") ??
  true;

/** `isHeld` renews the lock, and fails if the server has taken it back. */
async function underLock(
  call: Call,
  name: Name,
  user: string,
  work: (isHeld: () => Promise<unknown>) => Promise<void>,
): Promise<void> {
  const component = struct({
    1: thrift.int(EXCLUSIVE),
    2: thrift.int(TABLE_LEVEL),
    3: text(name[0]!),
    4: text(name[1]!),
    7: thrift.bool(true),
  });
  let lock = fromThrift.struct(
    await call("lock", {
      1: struct({ 1: thrift.list(Wire.Struct, [component]), 3: text(user), 4: text("lakekit"), 5: text("lakekit") }),
    }),
  );
  const id = { 1: struct({ 1: lock[1] }) };
  const lost: Meanings = ["conflict", "conflict", "conflict"];
  try {
    for (
      let [tries, deadline] = [0, Date.now() + LOCK_MILLISECONDS];
      fromThrift.int(lock[2]) === WAITING && Date.now() < deadline;
      tries++
    ) {
      await pauseBeforeRetry(Math.min(tries, 4));
      lock = fromThrift.struct(await call("check_lock", id, lost));
    }
    if (fromThrift.int(lock[2]) !== ACQUIRED)
      throw new LakeError("io", `another writer holds the metastore's lock on ${formatName(name)}`, {
        retryable: true,
      });
    await work(() => call("heartbeat", id, lost));
  } finally {
    // The server takes back a lock that is left.
    await call("unlock", id).catch(() => {});
  }
}

async function connect(uris: readonly URL[]): Promise<Socket> {
  const [{ hostname, port }, ...others] = uris as [URL, ...URL[]];
  return platform
    .connect(hostname.replace(/^\[|\]$/g, ""), Number(port || 9083), SILENCE_MILLISECONDS)
    .catch((error: unknown) => {
      if (others.length > 0) return connect(others);
      throw error instanceof LakeError
        ? error
        : new LakeError("io", `the metastore at ${hostname} cannot be reached (${messageOf(error)})`, {
            retryable: true,
          });
    });
}

export function hiveStore(settings: CatalogSettings): PointerStore {
  const [given, spelled] = [
    new Settings(settings),
    required(settings, "uri")
      .split(",")
      .map((uri) => uri.trim()),
  ];
  if (!spelled.every((uri) => /^thrift:/i.test(uri) && URL.canParse(uri)))
    throw invalidArgument("a Hive catalog's uri is like thrift://host:9083");
  if (given.flag("hive.kerberos-authentication")) throw unsupported("a metastore that needs Kerberos is not supported");
  const [user = platform.environment().USER ?? "lakekit", ...groups] = settings.ugi?.split(":") ?? [];

  /** An abort is heeded between calls, so that it hides no outcome and leaves no lock. */
  async function session<T>({ signal }: Access, work: (call: Call) => Promise<T>): Promise<T> {
    const socket = await connect(spelled.map((uri) => new URL(uri)));
    const call: Call = async (method, args, meanings = []) => {
      if (signal?.aborted && method !== "unlock") throw abortError(signal);
      const failed: LakeErrorCode = /^(create|alter|drop)_/.test(method) ? "commit-unknown" : "io";
      const { 0: result, ...exceptions } = await callThrift(socket, method, args).catch((error: unknown) => {
        throw error instanceof LakeError && (failed === "io" || error.code === "unsupported")
          ? error
          : new LakeError(failed, `the call to the metastore failed (${messageOf(error)})`, {
              retryable: failed === "io",
            });
      });
      for (const [id, exception] of Object.entries(exceptions)) {
        const reason = fromThrift.text(fromThrift.struct(exception)[1]) ?? "";
        const code = /The table has been modified/.test(reason) ? "conflict" : (meanings[Number(id) - 1] ?? failed);
        throw new LakeError(code, `the metastore says: ${reason.slice(0, 500)}`);
      }
      return result;
    };
    try {
      if (settings.ugi) await call("set_ugi", { 1: text(user), 2: thrift.list(Wire.Text, groups.map(text)) });
      return await work(call);
    } finally {
      socket.close();
    }
  }

  const once = (access: Access, ...request: Parameters<Call>): ReturnType<Call> =>
    session(access, (call) => call(...request));
  const nameArgs = (name: Name): Fields => ({ 1: text(databaseOf(name.slice(0, -1))), 2: text(name[1]!) });
  const getTable = async (call: Call, name: Name): Promise<Fields | undefined> => {
    const found = await call("get_table_req", { 1: struct(nameArgs(name)) }, [undefined, "not-found"]).catch(
      unlessMissing,
    );
    return found && fromThrift.struct(fromThrift.struct(found)[1]);
  };
  const alter = (call: Call, name: Name, table: Thrift, previous: string): Promise<unknown> => {
    const context = {
      DO_NOT_UPDATE_STATS: "true",
      expected_parameter_key: "metadata_location",
      expected_parameter_value: previous,
    };
    return call(
      "alter_table_with_environment_context",
      { ...nameArgs(name), 3: table, 4: struct({ 1: texts(context) }) },
      ["invalid-input"],
    );
  };
  const getDatabase = async (call: Call, namespace: Name): Promise<Fields> =>
    fromThrift.struct(await call("get_database", { 1: text(databaseOf(namespace)) }, ["not-found"]));
  const propertiesOf = (database: Fields): NamespaceProperties =>
    databaseProperties(fromThrift.text(database[2]), fromThrift.text(database[3]), fromThrift.texts(database[4]));
  const databaseFields = ({ comment, location, ...parameters }: NamespaceProperties): Fields => ({
    2: comment === undefined ? undefined : text(comment),
    3: location === undefined ? undefined : text(location),
    4: texts(parameters),
  });

  return {
    kind: "a Hive catalog",
    folderSuffix: ".db",
    namespace: {
      get: (namespace, access) =>
        session(access, (call) => getDatabase(call, namespace).then(propertiesOf, unlessMissing)),
      async create(namespace, properties, access) {
        const location = settings.warehouse && joinPath(settings.warehouse, `${databaseOf(namespace)}.db`);
        const fields = databaseFields({ ...(location && { location }), ...properties });
        await once(access, "create_database", { 1: struct({ 1: text(databaseOf(namespace)), ...fields }) }, [
          "conflict",
          "invalid-input",
        ]);
      },
      update: (namespace, set, unset, access) =>
        session(access, async (call) => {
          const database = await getDatabase(call, namespace);
          await call("alter_database", {
            1: database[1],
            2: struct({ ...database, ...databaseFields(updatedProperties(propertiesOf(database), set, unset)) }),
          });
        }),
      drop: async (namespace, access) =>
        void (await once(
          access,
          "drop_database",
          { 1: text(databaseOf(namespace)), 2: thrift.bool(false), 3: thrift.bool(false) },
          ["not-found", "invalid-input"],
        )),
    },
    namespaces: async (parent, access) =>
      parent.length > 0
        ? []
        : fromThrift.list(await once(access, "get_all_databases", {})).map((name) => fromThrift.text(name)!),
    tables: (namespace, access) =>
      session(access, async (call) => {
        const database = text(databaseOf(namespace));
        const [names, found]: [readonly Thrift[], string[]] = [
          fromThrift.list(await call("get_all_tables", { 1: database })),
          [],
        ];
        for (let at = 0; at < names.length; at += TABLES_PER_CALL) {
          const reply = await call("get_table_objects_by_name_req", {
            1: struct({ 1: database, 2: thrift.list(Wire.Text, names.slice(at, at + TABLES_PER_CALL)) }),
          });
          found.push(
            ...fromThrift
              .list(fromThrift.struct(reply)[1])
              .map(fromThrift.struct)
              .filter(pointerOf)
              .map((table) => fromThrift.text(table[1])!),
          );
        }
        return found;
      }),
    async get(name, access) {
      const table = await session(access, (call) => getTable(call, name));
      return table && (pointerOf(table) ?? Promise.reject(notLakeTable(name)));
    },
    swap: (name, metadata, previous, access) =>
      session(access, async (call) => {
        if (previous === undefined)
          return void (await call("create_table", { 1: pointedAt(newTable(name, user), metadata, previous) }, [
            "conflict",
            "invalid-input",
            undefined,
            "not-found",
          ]));
        const swap = async (isHeld?: () => Promise<unknown>): Promise<void> => {
          const table = await getTable(call, name);
          if (!table || fromThrift.texts(table[9]).metadata_location !== previous) throw moved(name);
          await isHeld?.();
          // By default the metastore compares columns by their places, and refuses most changes that Iceberg allows.
          await alter(call, name, pointedAt(table, metadata, previous), previous).catch((error: unknown) =>
            hasCode(error, "invalid-input")
              ? alter(call, name, pointedAt(table, metadata, previous, true), previous)
              : Promise.reject(error),
          );
        };
        return isLocking(metadata, given) ? underLock(call, name, user, swap) : swap();
      }),
    rename: (from, to, access) =>
      session(access, (call) =>
        underLock(call, from, user, async () => {
          const table = await getTable(call, from);
          if (!table) throw moved(from);
          const { 1: database, 2: own } = nameArgs(to);
          await alter(
            call,
            from,
            struct({ ...table, 1: own, 2: database }),
            fromThrift.texts(table[9]).metadata_location!,
          );
        }),
      ),
    remove: async (name, access) =>
      void (await once(access, "drop_table", { ...nameArgs(name), 3: thrift.bool(false) }, ["not-found"])),
  };
}
