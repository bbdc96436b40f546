// An AWS Lambda function that loads each file that lands in a bucket into the table that the variable TABLE names.
// Bundle it into one file, and zip that:
//   npx esbuild lambda-handler.js --bundle --platform=node --format=esm --outfile=dist/index.mjs
import { openTable, readInput } from "lakekit";

// A warm function keeps the table open. Each write goes to the newest state by itself.
let table;

export async function handler({ Records }) {
  table ??= await openTable(process.env.TABLE);
  // An event spells a key as a form does, with + for a space.
  const keyOf = ({ object }) => decodeURIComponent(object.key.replaceAll("+", " "));
  const files = Records.map(({ s3 }) => `s3://${s3.bucket.name}/${keyOf(s3)}`);
  // S3 may send an event twice, and Lambda may run two at once. With once, each file is still loaded one time.
  const { rowsAdded, inputFiles } = await table.append(readInput(files), { once: true });
  return { rowsAdded, filesLoaded: inputFiles.loaded };
}
