import { describe, expect, test } from "vitest";
import { readInput } from "../../../src/api/index.ts";
import { EVERY_KIND, idsOf, inMemory, numbered } from "../../support/tables.js";

const text = (content, format) => readInput(new TextEncoder().encode(content), { format });

describe.each(EVERY_KIND)("%s", (_, options) => {
  test("an overwrite from an input with no rows is refused, whatever its form", async () => {
    const { table, open } = await inMemory(options, numbered(0, 3));
    const inputs = [
      () => [],
      () => table.scan({ where: "id < 0" }),
      () => text("", "csv"),
      () => text("id\n", "csv"),
      () => text("\n", "jsonl"),
      () => text("[]", "jsonl"),
    ];
    for (const input of inputs)
      for (const given of [{}, { where: "id < 2" }, { evolve: true }, { dryRun: true }])
        await expect(table.overwrite(input(), given)).rejects.toMatchObject({
          code: "invalid-input",
          message: expect.stringContaining("--allow-empty"),
        });
    expect(await idsOf(await open())).toEqual([0, 1, 2]);
  });

  test("it succeeds when it is allowed, or has nothing to delete", async () => {
    const { table } = await inMemory(options, numbered(0, 3));
    expect(await table.overwrite([], { where: "id > 7" })).toMatchObject({ committed: false });
    expect(await table.overwrite([], { where: "id < 2", allowEmpty: true })).toMatchObject({ rowsDeleted: 2 });
    expect(await idsOf(table)).toEqual([2]);
    await table.overwrite(text("", "csv"), { allowEmpty: true });
    expect(await idsOf(table)).toEqual([]);
  });
});
