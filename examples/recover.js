// Takes a table back to the state before a bad write, and saves every change that this undoes:
//   node recover.js TABLE              lists the commits
//   node recover.js TABLE GOOD_STATE   goes back to that one
import { writeFile } from "node:fs/promises";
import { openTable, query } from "lakekit";

const [location, good] = process.argv.slice(2);
const table = await openTable(location);

if (good === undefined) {
  for await (const { snapshot_id, version, committed_at, operation } of table.history().rows())
    console.log(`${snapshot_id ?? version}  ${committed_at}  ${operation}`);
} else {
  // Good writes may have followed the bad one. The file has each row with its commit, so those can be made again.
  const [changes, file] = [table.changes({ from: good }), `undone-${table.state}.parquet`];
  await writeFile(file, changes.encode("parquet"));
  const summary = "SELECT _change_type AS type, count(*) AS count FROM changes GROUP BY 1 ORDER BY 1";
  for await (const { type, count } of query(summary, { tables: { changes: file } }).rows())
    console.log(`undoing ${count} of type ${type}`);

  // With ifState this fails if another commit has come meanwhile, so nothing is undone that the file lacks.
  await table.alter({ rollback: good }, { ifState: table.state });
  console.log(`the table has ${await table.scan().count()} rows again; the changes are in ${file}`);
}
