// Kernels that check and parse input.
export { narrowOffsets, sameBytes } from "./layout";
export { markCells, parseBooleans, parseDates, parseExact, parseFloats, parseTimes } from "./parse-cells";
export { profileCells } from "./profile-cells";
export { splitCsv } from "./split-csv";
export { measureCells, splitItems, splitJson, splitMembers } from "./split-json";
export { clearCells, parseStrings } from "./string-cells";
