// The two databases of a SQL catalog, through drivers that the user installs.

import { platform } from "#platform";
import type { LakeErrorCode } from "../../base/lake-error.ts";
import { LakeError, messageOf, unsupported } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import { fileSystem } from "../../storage/local-storage.ts";
import { pauseBeforeRetry } from "../../table/write/retry.ts";
import type { CatalogSettings } from "../settings.ts";
import { required } from "../settings.ts";

const BUSY_TRIES = 60;

type Row = Readonly<Record<string, unknown>>;

/** Statements have `?` for each value. A duplicate key is a `conflict`, and a missing table `not-found`. */
export interface SqlDriver {
  rows(text: string, ...values: (string | null)[]): Promise<readonly Row[]>;
  /** Gives the number of rows changed. */
  change(text: string, ...values: (string | null)[]): Promise<number>;
}

interface SqliteDatabase {
  prepare(text: string): { all(...values: unknown[]): Row[]; run(...values: unknown[]): { changes: number | bigint } };
  exec(text: string): void;
  close(): void;
}

interface PostgresPool {
  query(text: string, values: unknown[]): Promise<{ rows: Row[]; rowCount: number | null }>;
  connect(): Promise<Pick<PostgresPool, "query"> & { release(isBroken?: boolean): void }>;
  on(event: "error", listener: () => void): void;
}

async function loadDriver<T>(name: string, database: string): Promise<T> {
  const loaded = (await platform.loadPackage(name)) as { default: T } | undefined;
  if (!loaded) throw unsupported(`a catalog in ${database} needs a driver; run "npm install ${name}"`);
  return loaded.default;
}

async function sqlite(file: string): Promise<SqlDriver> {
  const own = (await platform.loadSqlite()) as { DatabaseSync: new (file: string) => SqliteDatabase } | undefined;
  const Database =
    own?.DatabaseSync ?? (await loadDriver<NonNullable<typeof own>["DatabaseSync"]>("better-sqlite3", "SQLite"));
  // Both drivers block while they wait for a lock, so the waiting is done here.
  async function using<T>(work: (database: SqliteDatabase) => T): Promise<T> {
    for (let tries = 0; ; tries++) {
      let database: SqliteDatabase | undefined;
      try {
        database = new Database(file);
        database.exec("PRAGMA busy_timeout = 0");
        return work(database);
      } catch (error) {
        const reason = messageOf(error);
        const code = /UNIQUE constraint/.test(reason) ? "conflict" : /no such table/.test(reason) ? "not-found" : "io";
        if (!/is locked/.test(reason) || tries === BUSY_TRIES)
          throw new LakeError(code, `the catalog's database failed (${reason})`, { file });
      } finally {
        database?.close();
      }
      await pauseBeforeRetry(Math.min(tries, 4));
    }
  }
  return {
    rows: (text, ...values) => using((database) => database.prepare(text).all(...values)),
    change: (text, ...values) => using((database) => Number(database.prepare(text).run(...values).changes)),
  };
}

/** By SQLSTATE. */
const POSTGRES_CODES: Readonly<Record<string, LakeErrorCode>> = {
  "23505": "conflict",
  "40001": "conflict",
  "42P07": "conflict",
  "42P01": "not-found",
  "28000": "unauthorized",
  "28P01": "unauthorized",
  "42501": "unauthorized",
};
/** A program may name its catalog anew in every call. */
const pools = new Map<string, PostgresPool>();

async function postgres(url: URL): Promise<SqlDriver> {
  const { Pool } = await loadDriver<{ Pool: new (options: object) => PostgresPool }>("pg", "PostgreSQL");
  const pool = remember(pools, url.href, () => {
    const made = new Pool({
      connectionString: url.href,
      max: 4,
      allowExitOnIdle: true,
      connectionTimeoutMillis: 30_000,
      query_timeout: 60_000,
    });
    // An idle connection that breaks is replaced by the next query.
    made.on("error", () => {});
    return made;
  });
  const failure = (error: unknown, mayHaveChanged: boolean): LakeError => {
    const { code = "", severity } = error as { code?: string; severity?: string };
    const known = POSTGRES_CODES[code] ?? (mayHaveChanged && severity !== "ERROR" ? "commit-unknown" : "io");
    return new LakeError(known, `the catalog's database failed (${messageOf(error) || code})`, {
      file: `postgresql://${url.host}${url.pathname}`,
      retryable: known === "io",
    });
  };
  const run = async (text: string, values: unknown[], changes: boolean): ReturnType<PostgresPool["query"]> => {
    let count = 0;
    const client = await pool.connect().catch((error: unknown) => Promise.reject(failure(error, false)));
    try {
      const result = await client.query(
        text.replaceAll("?", () => `$${++count}`),
        values,
      );
      client.release();
      return result;
    } catch (error) {
      client.release(true);
      throw failure(error, changes);
    }
  };
  return {
    rows: async (text, ...values) => (await run(text, values, false)).rows,
    change: async (text, ...values) => (await run(text, values, true)).rowCount ?? 0,
  };
}

/** The `uri` is SQLAlchemy's, as PyIceberg has it, or JDBC's. */
export async function connectSql(settings: CatalogSettings): Promise<SqlDriver> {
  const uri = required(settings, "uri");
  const [, file] = /^sqlite(?:\+\w+)?:\/\/\/([^?]+)/i.exec(uri) ?? /^jdbc:sqlite:(?:file:)?([^?]+)/i.exec(uri) ?? [];
  if (file && file !== ":memory:") return sqlite(fileSystem().resolve(file));
  const text = uri.replace(/^(jdbc:)?postgres(ql)?(\+\w+)?:/i, "postgresql:");
  if (!text.startsWith("postgresql:") || !URL.canParse(text))
    throw unsupported(
      "a SQL catalog's uri must be like sqlite:///catalog.db or postgresql://user@host/database; no other database is supported",
    );
  const url = new URL(text);
  for (const key of ["user", "password"])
    if (settings[`jdbc.${key}`]) url.searchParams.set(key, settings[`jdbc.${key}`]!);
  return postgres(url);
}
