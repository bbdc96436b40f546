// Bursts of look-ups beside a full scan that never stops: lookups.js JOB. Prints each burst's times.

const { engine, lookup, full, burst, bursts, warmUps, extensions, s3 } = JSON.parse(process.argv[2]);

/** Each gives `find(id)`, which gives the ids of its rows, and `scan(goOn)`, which gives how many rows it read. */
const ENGINES = {
  async lakekit() {
    const { openTable, sql } = await import("../../dist/index.js");
    const [small, large] = await Promise.all([openTable(lookup.path), openTable(full.path)]);
    return {
      async find(id) {
        const ids = [];
        for await (const row of small.scan({ where: sql`id = ${id}` }).rows()) ids.push(row.id);
        return ids;
      },
      async scan(goOn) {
        for await (const batch of large.scan()) if (!goOn(batch.numRows)) break;
      },
    };
  },

  async duckdb() {
    const { DuckDBInstance } = await import("@duckdb/node-api");
    const quote = (text) => `'${text.replaceAll("'", "''")}'`;
    const instance = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false" });
    const scanner = await instance.connect();
    for (const file of extensions) await scanner.run(`LOAD ${quote(file)}`);
    // Every cache that it has. Its file cache is on already, and need not ask again whether a file has changed.
    await scanner.run(`SET GLOBAL parquet_metadata_cache = true; SET GLOBAL enable_http_metadata_cache = true;
      SET GLOBAL validate_external_file_cache = 'NO_VALIDATION'`);
    if (s3) {
      const { AWS_ACCESS_KEY_ID: key, AWS_SECRET_ACCESS_KEY: secret, AWS_ENDPOINT_URL: url } = process.env;
      await scanner.run(`SET GLOBAL threads = 16; CREATE SECRET (TYPE s3, KEY_ID ${quote(key)}, SECRET ${quote(secret)},
        ENDPOINT ${quote(new URL(url).host)}, REGION 'us-east-1', URL_STYLE 'path', USE_SSL false)`);
    }
    const from = ({ path, source }) =>
      s3 ? `FROM iceberg_scan(${quote(path)}, allow_moved_paths = true)` : `FROM iceberg_scan(${quote(source)})`;
    const idle = await Promise.all(Array.from({ length: burst }, () => instance.connect()));
    return {
      async find(id) {
        const connection = idle.pop();
        const rows = (await connection.runAndReadAll(`${from(lookup)} WHERE id = ${id}`)).getRowObjects();
        idle.push(connection);
        return rows.map((row) => row.id);
      },
      async scan(goOn) {
        const result = await scanner.stream(from(full));
        for (let chunk = await result.fetchChunk(); chunk?.rowCount && goOn(chunk.rowCount); )
          chunk = await result.fetchChunk();
      },
    };
  },
};

const { find, scan } = await ENGINES[engine]();
let [isScanning, scanned, next] = [true, 0, 1];
const scanning = (async () => {
  while (isScanning) {
    await scan((rows) => {
      scanned += rows;
      return isScanning;
    });
  }
})();

for (let round = 0; round < warmUps + bursts; round++) {
  const [start, before] = [performance.now(), scanned];
  const lookUp = async () => {
    const id = BigInt((next++ * 2654435761) % 5_000_000);
    const ids = await find(id);
    if (ids.join() !== String(id)) throw new Error(`the look-up of ${id} gave ${ids}`);
    return performance.now() - start;
  };
  const times = await Promise.all(Array.from({ length: burst }, lookUp));
  const peakBytes = process.resourceUsage().maxRSS * 1024;
  console.log(JSON.stringify({ times, ms: performance.now() - start, scanned: scanned - before, peakBytes }));
}
isScanning = false;
await scanning;
