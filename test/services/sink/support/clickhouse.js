import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { installChdb } from "./install.js";
import { parseExactly } from "./python.js";

const NOT_SETTINGS = /^(query|query_id|database|default_format|wait_end_of_query|.*http_.*)$/;

/**
 * ClickHouse's real engine, from chdb, behind an HTTP front of ours, since no current server can be installed.
 * `intercept(sql, run)` may delay, fail or replace a statement; `statements` lists them all. One to a process.
 */
export async function startClickHouse({ configFile } = {}) {
  const modules = await installChdb();
  const { Session } = createRequire(join(modules, "index.js"))("chdb");
  const folder = mkdtempSync(join(tmpdir(), "lakekit-clickhouse-"));
  const session = new Session(
    join(folder, "data"),
    configFile ? { connectionArgs: [`--config-file=${configFile}`] } : {},
  );
  let turn = Promise.resolve();
  const execute = (sql, format, prepare) => {
    const result = turn.then(async () => {
      prepare?.();
      return (await session.queryAsync(sql, { format })).text();
    });
    turn = result.catch(() => {});
    return result;
  };
  const front = {
    modules,
    statements: [],
    intercept: undefined,
    run: (sql) => execute(sql, "TSV"),
    rows: async (sql) => (await execute(sql, "JSONEachRow")).split("\n").filter(Boolean).map(parseExactly),
    /** Runs a statement on another data folder, which takes a process of its own. */
    async inFolder(path, sql) {
      const script = `const session = new (require("chdb").Session)(process.argv[1]); process.stdout.write(session.query(process.argv[2], "TSV")); session.close();`;
      return (await promisify(execFile)(process.execPath, ["-e", script, path, sql], { cwd: modules })).stdout;
    },
    /** As `name Type`, with any default. */
    async columns(table) {
      const rows = await front.rows(
        `SELECT name, type, default_expression AS value FROM system.columns WHERE table = '${table}' ORDER BY position`,
      );
      return rows.map(({ name, type, value }) => `${name} ${type}${value && ` DEFAULT ${value}`}`);
    },
  };
  const server = createServer(async (request, response) => {
    const parameters = new URL(request.url, "http://localhost").searchParams;
    try {
      const body = await buffer(request);
      const sql = parameters.get("query") ?? body.toString();
      const pairs = [...parameters]
        .filter(([name]) => !NOT_SETTINGS.test(name))
        .map(([name, value]) => `${name} = '${value.replace(/['\\]/g, "\\$&")}'`);
      const settings = pairs.length > 0 ? ` SETTINGS ${pairs.join(", ")}` : "";
      const [, into, format] = /^(INSERT INTO .*) FORMAT (\w+)$/s.exec(sql) ?? [];
      const file = join(folder, "body");
      const run = (text = sql) =>
        into
          ? execute(`${into} FROM INFILE '${file}'${settings} FORMAT ${format}`, "TSV", () => writeFileSync(file, body))
          : execute(text.replace(/\s*FORMAT JSONEachRow$/, "") + settings, "JSONEachRow");
      front.statements.push(sql + settings);
      response.end(await (front.intercept ? front.intercept(sql, run, response) : run()));
    } catch (error) {
      response.writeHead(500).end(error.message.replace(/^.*?(?=Code: )/s, ""));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(front, {
    config: { hostname: "127.0.0.1", port: server.address().port },
    async stop() {
      server.close().closeAllConnections();
      await turn;
      session.close();
      rmSync(folder, { recursive: true, force: true });
    },
  });
}
