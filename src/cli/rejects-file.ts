// `--rejects`: the file to which bad rows are added, as JSON Lines or, by its name, as CSV.
import { appendFileSync, existsSync, statSync } from "node:fs";
import { LakeError, type RejectedRow } from "../api/index.ts";
import { errorCodeOf } from "./process.ts";

const CSV_HEADER = "file,line,reason,text\n";

/** A spreadsheet would run a cell that starts like a formula. */
function csvCell(value: string | number | undefined): string {
  return typeof value === "string"
    ? `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`
    : String(value ?? "");
}

/** Each row is in the file before the write that leaves it out is committed. Earlier rows stay, so that no run loses another's. */
export function rejectsInto(file: string): (row: RejectedRow) => void {
  const isCsv = /\.csv$/i.test(file);
  return (row) => {
    try {
      const header = isCsv && !(existsSync(file) && statSync(file).size > 0) ? CSV_HEADER : "";
      const line = isCsv ? [row.file, row.line, row.reason, row.text].map(csvCell).join() : JSON.stringify(row);
      appendFileSync(file, `${header}${line}\n`);
    } catch (cause) {
      throw new LakeError("io", `cannot be written (${errorCodeOf(cause)})`, { file, cause });
    }
  };
}
