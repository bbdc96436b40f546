// The command, for the conformance checker, with the path in the corpus replaced by that of its copy on S3.
const [corpus, copy, verb, path, ...flags] = process.argv.slice(2);
if (!path.startsWith(corpus)) throw new Error(`${path} is not in ${corpus}`);
process.argv.splice(2, Infinity, verb, copy + path.slice(corpus.length), ...flags);
await import("../../../bin/lakekit.js");
