// Runs the TPC-H queries in turn, several times over. The first pass gives their answers, and the others their times to Arrow.
import { readFileSync } from "node:fs";
import { query } from "../../dist/index.js";
import { answerOf } from "../../test/interop/sql/oracle.js";

const { queries, tables, runs, memory } = JSON.parse(process.argv[2]);
const texts = JSON.parse(readFileSync(queries, "utf8"));
for (let pass = 0; pass <= runs; pass++) {
  for (const text of texts) {
    const [start, asked] = [performance.now(), query(text, { tables, memory })];
    const answer = pass === 0 ? await answerOf(await asked.prepare()) : void (await asked.toArrow());
    console.log(
      JSON.stringify({ answer, ms: performance.now() - start, peakBytes: process.resourceUsage().maxRSS * 1024 }),
    );
  }
}
