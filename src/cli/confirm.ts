import { LakeError } from "../api/index.ts";
import { clearProgress, harmless } from "./messages.ts";
import { writeError } from "./process.ts";

/** Asks on a terminal, unless `yes` has answered already, and throws unless the answer is yes. A script is not asked. */
export async function confirm(question: string, yes: boolean | undefined): Promise<void> {
  if (yes || !process.stdin.isTTY) return;
  clearProgress();
  writeError(`${harmless(question)} [y/N] `);
  // A terminal hands over a line at a time.
  const answer = await new Promise((resolve) => process.stdin.once("data", resolve).once("end", resolve));
  process.stdin.pause();
  if (!/^y(es)?$/i.test(String(answer).trim())) throw new LakeError("aborted", "nothing was changed");
}
