// One way to talk to ClickHouse, over HTTP with its makers' client or in this process through chdb.
import { ClickHouseLogLevel, createClient } from "@clickhouse/client";
import { messageOf } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import type { Config } from "../config/config.ts";
import { agentWith, requireOptional, streamOf, withTemporaryFile } from "../node.ts";
import { translate } from "./server-error.ts";
import type { ClickHouseSettings, Settings } from "./settings.ts";

export interface Connection {
  rows<Row>(select: string): Promise<Row[]>;
  run(statement: string, settings?: Settings): Promise<void>;
  /** `into` is a table with its columns. */
  insert(into: string, format: string, data: Uint8Array, settings: Settings): Promise<void>;
  close(): Promise<void>;
}

const escaped = (text: string): string => text.replace(/[\\`']/g, "\\$&").replaceAll("\0", "\\0");
export const quoteName = (name: string): string => `\`${escaped(name)}\``;
export const quoteText = (text: string): string => `'${escaped(text)}'`;

function connectOverHttp(config: Config, { database, endpoint }: ClickHouseSettings): Connection {
  const { url, username, password, tls } = endpoint!;
  const client = createClient({
    url,
    username,
    password,
    database,
    application: "lakekit",
    request_timeout: Math.max(
      config.integer("timeoutSeconds", 30, 0, 86_400) * 1000,
      config.integer("clickhouseClientInsertTimeoutMs", 240_000, 1, 2 ** 30),
    ),
    log: { level: ClickHouseLogLevel.OFF },
    ...(tls ? { http_agent: agentWith(tls) } : {}),
  });
  const waiting = {
    wait_end_of_query: 1,
    send_progress_in_http_headers: 1,
    http_headers_progress_interval_ms: "10000",
  } as const;
  return {
    rows: <Row>(query: string) =>
      client
        .query({ query, format: "JSONEachRow" })
        .then((result) => result.json<Row>())
        .catch(translate),
    async run(query, settings) {
      await client.command({ query, clickhouse_settings: { ...waiting, ...settings } }).catch(translate);
    },
    async insert(into, format, data, settings) {
      const request = {
        query: `INSERT INTO ${into} FORMAT ${format}`,
        values: streamOf(data),
        clickhouse_settings: { ...waiting, ...settings },
      };
      await client
        .exec(request)
        .then(({ stream }) => stream.toArray())
        .catch((error) => translate(error, true));
    },
    close: () => client.close(),
  };
}

interface Session {
  queryAsync(sql: string, options: { format: string }): Promise<{ text(): string }>;
  close(): void;
}

/** chdb takes binary rows only from a file, and keeps whatever `SET` sets, so settings go with each statement. */
function connectEmbedded(path: string, database: string): Connection {
  let session: Session | undefined;
  let turn: Promise<unknown> = Promise.resolve();
  const open = async (): Promise<Session> => {
    const chdb = requireOptional("chdb") as { Session: new (path: string) => Session } | undefined;
    if (!chdb)
      throw new LakeError("unsupported", "embedded.path needs ClickHouse's engine; install it with `npm install chdb`");
    try {
      session = new chdb.Session(path);
    } catch (cause) {
      throw new LakeError(
        "io",
        `the engine cannot open this, which only one process may have open (${messageOf(cause)})`,
        { file: path },
      );
    }
    await session.queryAsync(`USE ${quoteName(database)}`, { format: "TSV" }).catch(translate);
    return session;
  };
  let opened: Promise<Session> | undefined;
  const query = (sql: string, isInsert = false): Promise<string> => {
    const result = turn.then(async () => {
      opened ??= open();
      const answer = (await opened).queryAsync(sql, { format: "JSONEachRow" });
      return (await answer.catch((error) => translate(error, isInsert))).text();
    });
    turn = result.catch(() => {});
    return result;
  };
  const clause = (settings: Settings = {}): string => {
    const pairs = Object.entries(settings)
      .filter(([name]) => name !== "wait_end_of_query")
      .map(([name, value]) => `${quoteName(name)} = ${quoteText(value)}`);
    return pairs.length > 0 ? ` SETTINGS ${pairs.join(", ")}` : "";
  };
  return {
    rows: async (select) =>
      (await query(select))
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
    run: async (statement, settings) => void (await query(statement + clause(settings))),
    async insert(into, format, data, settings) {
      await withTemporaryFile(data, (file) =>
        query(`INSERT INTO ${into} FROM INFILE ${quoteText(file)}${clause(settings)} FORMAT ${format}`, true),
      );
    },
    async close() {
      await turn;
      session?.close();
    },
  };
}

export function connect(config: Config, settings: ClickHouseSettings): Connection {
  if (settings.endpoint) return connectOverHttp(config, settings);
  if (config.string("hostname")) config.fail("embedded.path", "takes the place of hostname; give only one");
  config.ignore(["port", "ssl", "username", "password", "jdbcConnectionProperties"], "the engine is embedded");
  return connectEmbedded(config.required("embedded.path"), settings.database);
}
