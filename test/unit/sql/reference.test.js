// The manual's list of functions is made here from the registry. `npm test -- test/unit/sql/reference -u` writes it.
import { expect, test } from "vitest";
import { sqlFunctions } from "../../../src/api/index.ts";

const OPENING = `# SQL functions

These work in [queries](sql.md), and all but aggregates and windows in [filters](filters.md) and updates too. A null argument
gives null, unless a row says otherwise. \`?\` marks an optional argument, and \`...\` any number of them. Every aggregate can also be
used with \`OVER\`. This page is made from \`sqlFunctions()\`.
`;

test("the manual lists every function", async () => {
  const all = await sqlFunctions();
  const sections = [...new Set(all.map(({ group }) => group))].map((heading) => {
    const rows = all
      .filter(({ group }) => group === heading)
      .map(
        ({ names: [name, ...others], takes, gives }) =>
          `| \`${name}(${takes})\` | ${gives} | ${others.map((other) => `\`${other}\``).join(", ")} |`,
      );
    return `## ${heading}\n\n| Function | Gives | Other names |\n| --- | --- | --- |\n${rows.join("\n")}\n`;
  });
  await expect([OPENING, ...sections].join("\n")).toMatchFileSnapshot("../../../docs/reference/sql-functions.md");
});
