// The least that a program must do to read a table as Arrow with the library: TABLE.
import { openTable } from "../../dist/index.js";

const table = await openTable(process.argv[2]);
await table.scan().toArrow();
