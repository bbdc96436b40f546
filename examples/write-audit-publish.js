// Writes a batch to a branch of an Iceberg table, checks it there, and only then lets readers see it:
//   node write-audit-publish.js TABLE BATCH.csv BATCH_NUMBER
import { openTable, query, readInput } from "lakekit";

const [location, file, number] = process.argv.slice(2);
const [appId, branch] = ["order-batches", `audit-${number}`];

const table = await openTable(location);
if ((await table.txnVersion(appId)) >= BigInt(number)) {
  console.log(`batch ${number} is already published`);
  process.exit(0);
}

// A run that was killed, or that failed its audit, has left its branch. Start from the table as it is now.
await table.alter({ dropRef: branch }).catch((error) => {
  if (error.code !== "not-found") throw error;
});
await table.alter({ createBranch: branch });

const staged = await openTable(location, { ref: branch });
await staged.append(readInput(file), { txn: { appId, version: BigInt(number) } });

const audit = "SELECT order_id FROM staged GROUP BY order_id HAVING count(*) > 1 OR min(total) < 0 LIMIT 1";
for await (const { order_id } of query(audit, { tables: { staged } }).rows()) {
  console.error(`order ${order_id} is there twice or has a negative total; see the branch ${branch}`);
  process.exit(1);
}

// This is refused if another commit has reached the table meanwhile. Running the program again then audits that too.
await table.alter([{ fastForward: branch }, { dropRef: branch }]);
console.log(`published batch ${number}`);
