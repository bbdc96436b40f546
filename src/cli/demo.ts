import { openTable } from "../index.ts";
import { writeText } from "./output.ts";

function quote(argument: string): string {
  return /^[\w@%+=:,./-]+$/.test(argument) ? argument : `"${argument.replace(/["$`\\]/g, "\\$&")}"`;
}

/** Runs a few commands on the table that ships with the package, showing each as it would be typed. */
export async function runDemo(location: string, run: (args: string[]) => Promise<unknown>): Promise<void> {
  const commits: unknown[] = [];
  for await (const commit of (await openTable(location)).history().rows()) commits.push(commit.snapshot_id);
  const asTable = ["--format", "table"];
  const steps: [string, string, ...string[]][] = [
    ["An Iceberg table of orders.", "info", ...asTable],
    [
      "Its three largest orders.",
      "scan",
      "--select",
      "order_id,country,total,shipping.carrier",
      "--order-by",
      "total DESC",
      "--limit",
      "3",
      ...asTable,
    ],
    [
      "A filter reads only the files that can match.",
      "count",
      "--where",
      "ordered_at >= DATE '2026-03-01' AND total > 100",
      "--explain",
    ],
    ["The table as its first commit left it.", "count", "--snapshot", String(commits[0])],
  ];
  await writeText(`$ TABLE=${quote(location)}\n`);
  for (const [comment, command, ...options] of steps) {
    await writeText(`\n# ${comment}\n$ lakekit ${command} $TABLE ${options.map(quote).join(" ")}\n`);
    await run([command, location, ...options]);
  }
  await writeText("\nNext: lakekit scan YOUR_TABLE, or lakekit --help\n");
}
