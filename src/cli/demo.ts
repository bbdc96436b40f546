import { openTable } from "../api/index.ts";
import { writeText } from "./output.ts";
import { temporaryFolder } from "./temporary-folder.ts";

const COUNTRIES = ["DE", "FR", "JP", "US", "BR"];

function quote(argument: string): string {
  return /^[\w@%+=:,./-]+$/.test(argument) ? argument : `"${argument.replace(/["$`\\]/g, "\\$&")}"`;
}

/** A month of made-up orders, as CSV. */
function ordersCsv(month: number, withCoupons: boolean): string {
  const lines = Array.from({ length: 500 }, (_, at) => {
    const id = (month - 1) * 500 + at + 1;
    const [day, cents] = [String(1 + (at % 28)).padStart(2, "0"), String(100 + ((id * 7919) % 25_000))];
    const cells = [
      id,
      `2026-0${month}-${day}T09:30:00Z`,
      COUNTRIES[((id * id) % 7) % COUNTRIES.length],
      `${cents.slice(0, -2)}.${cents.slice(-2)}`,
    ];
    return [...cells, ...(withCoupons ? [id % 3 ? "" : "SPRING"] : [])].join();
  });
  return `order_id,ordered_at,country,total${withCoupons ? ",coupon" : ""}\n${lines.join("\n")}\n`;
}

/** Builds a table in a new temporary folder, showing each command as it would be typed. */
export async function runDemo(run: (args: string[]) => Promise<unknown>): Promise<void> {
  const folder = await temporaryFolder("lakekit-demo-", {
    "january.csv": ordersCsv(1, false),
    "february.csv": ordersCsv(2, true),
  });
  process.chdir(folder);
  await writeText(`$ cd ${quote(folder)}\n`);
  const step = async (comment: string, ...args: string[]): Promise<void> => {
    await writeText(`\n# ${comment}\n$ lakekit ${args.map(quote).join(" ")}\n`);
    await run(args);
  };
  const largest = ["--order-by", "total DESC", "--limit", "3", "--format", "table"];
  await step(
    "Make an Iceberg table from a CSV file. Its types are inferred.",
    "create",
    "orders",
    "--from",
    "january.csv",
    "--partition-by",
    "month(ordered_at)",
  );
  const first = String((await openTable("orders")).snapshotId);
  await step("The next file has one more column.", "append", "orders", "february.csv", "--evolve");
  await step("Delete some rows.", "delete", "orders", "--where", "total > 240");
  await step("The largest orders that are left.", "scan", "orders", ...largest);
  const revenue =
    "SELECT country, count(*) AS orders, sum(total)::decimal(12, 2) AS revenue FROM orders GROUP BY country ORDER BY revenue DESC";
  await step("Ask in SQL.", "sql", "--table", "orders=orders", revenue, "--format", "table");
  await step(
    "A filter reads only the files that can match.",
    "count",
    "orders",
    "--where",
    "ordered_at >= DATE '2026-02-01' AND total > 100",
    "--explain",
  );
  await step(
    "Travel back to the first commit, with the rows and columns it had.",
    "scan",
    "orders",
    "--snapshot",
    first,
    ...largest,
  );
  await writeText(
    "\nThe table stays in that folder for you to try. Next: lakekit scan YOUR_TABLE, or lakekit --help\n",
  );
}
