// Keeps the history of each customer, as a slowly changing dimension of type 2, from a daily export of all of them:
//   node changing-dimension.js TABLE EXPORT.csv 2026-03-01
import { createTable, execute, openTable, sql } from "lakekit";

const [location, file, day] = process.argv.slice(2);

const customers = await createTable(location, {
  tableFormat: "delta",
  schema: "customer_id long not null, city string, valid_from date not null, valid_to date",
}).catch((error) => {
  if (error.code !== "already-exists") throw error;
  return openTable(location);
});

const merge = sql`
  MERGE INTO customers c
  USING (
    SELECT customer_id AS open_id, customer_id, city FROM today
    UNION ALL
    -- A customer who has moved comes a second time, with a key that matches nothing, to make the new row.
    SELECT NULL, t.customer_id, t.city FROM today t JOIN customers c USING (customer_id)
    WHERE c.valid_to IS NULL AND c.city IS DISTINCT FROM t.city
  ) s
  ON c.customer_id = s.open_id AND c.valid_to IS NULL
  WHEN MATCHED AND c.city IS DISTINCT FROM s.city THEN UPDATE SET valid_to = ${day}
  WHEN NOT MATCHED THEN INSERT VALUES (s.customer_id, s.city, ${day}, NULL)
  WHEN NOT MATCHED BY SOURCE AND c.valid_to IS NULL THEN UPDATE SET valid_to = ${day}`;

// With the day as its version, a repeated run changes nothing, and neither does an old export that comes late.
const txn = { appId: "customer-export", version: Number(day.replaceAll("-", "")) };
const result = await execute(merge, { tables: { customers, today: file }, txn });

console.log(
  result.alreadyApplied ? `${day} is already in` : `${result.rowsAdded} rows opened, ${result.rowsUpdated} closed`,
);
