// Checks the layout that docs/architecture.md draws: imports point one way, and no files import each other in a circle.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

/** In each of these folders, a folder imports only from the rows above its own. Loose files come last. */
const ROWS = {
  "": "base, columns, storage, expr, files, engine, rows, table, formats, catalogs sql, api, sink cluster ui, cli",
  "files/": "codecs, reader, parquet orc avro puffin text",
  "engine/": "scheduler, evaluate, sort, scan write, deletes query",
  "formats/": "iceberg delta parquet-folder, mirror",
};
/** These may import nothing else from outside themselves. */
const DOORS = {
  sink: /^api\/(index|extension)\.ts$/,
  cluster: /^api\/(index|extension)\.ts$/,
  ui: /^api\/(index|extension)\.ts$/,
  cli: /^(api|sink|cluster|ui)\/index\.ts$/,
};
/** Everything else runs in a browser too. */
const NODE_ONLY = /^(base\/platform\/node|sink\/|cli\/)/;

/** Which row of `parent` a path under it lies in, and in which of its folders. */
function placeOf(path, parent) {
  const [folder, ...rest] = path.slice(parent.length).split("/");
  const rows = ROWS[parent].split(", ").map((row) => row.split(" "));
  const isLoose = rest.length === 0 && parent !== "";
  return isLoose ? { row: rows.length } : { folder, row: rows.findIndex((row) => row.includes(folder)) };
}

function mayImport(path, target) {
  const { folder } = placeOf(path, "");
  if (folder in DOORS) return target.startsWith(`${folder}/`) || DOORS[folder].test(target);
  const shared = Object.keys(ROWS).filter((parent) => path.startsWith(parent) && target.startsWith(parent));
  return shared.every((parent) => {
    const [from, to] = [placeOf(path, parent), placeOf(target, parent)];
    return from.folder === to.folder || to.row < from.row;
  });
}

/** A source file's imports, of types and on first use too, and what is wrong with it. */
function inspect(path) {
  const code = readFileSync(`src/${path}`, "utf8").replace(/^\s*(\/\/|\/?\*).*$/gm, "");
  const specifiers = Array.from(code.matchAll(/(?:\bfrom |\bimport ?\(?)"([^"]+)"/g), ([, specifier]) => specifier);
  const imports = specifiers
    .map((specifier) =>
      specifier === "#platform" ? posix.relative(posix.dirname(path), "base/platform/node.ts") : specifier,
    )
    .filter((specifier) => /\.tsx?$/.test(specifier))
    .map((specifier) => posix.join(posix.dirname(path), specifier))
    .filter((target) => !target.startsWith("generated/"));
  const usesNode = specifiers.some((name) => name.startsWith("node:")) || /\b(Buffer[.(]|process\.[a-z])/.test(code);
  const isPlaced = Object.keys(ROWS).every((parent) => !path.startsWith(parent) || placeOf(path, parent).row >= 0);
  const faults = [
    ...(isPlaced ? [] : ["is in no row of the layout"]),
    ...(usesNode && !NODE_ONLY.test(path) ? ["uses Node, though it may run in a browser"] : []),
    ...imports.filter((target) => !mayImport(path, target)).map((target) => `imports ${target}`),
  ];
  return { imports, faults };
}

function* circlesFrom(path, files, done, trail = []) {
  if (trail.includes(path)) yield [...trail.slice(trail.indexOf(path)), path];
  else if (!done.has(path)) {
    for (const target of files.get(path)?.imports ?? []) yield* circlesFrom(target, files, done, [...trail, path]);
    done.add(path);
  }
}

const paths = readdirSync("src", { recursive: true })
  .map((path) => path.replaceAll("\\", "/"))
  .filter((path) => /\.tsx?$/.test(path) && !path.startsWith("generated/"));
const [files, done] = [new Map(paths.map((path) => [path, inspect(path)])), new Set()];
const faults = paths.flatMap((path) => [
  ...files.get(path).faults.map((fault) => `src/${path} ${fault}`),
  ...Array.from(circlesFrom(path, files, done), (circle) => `a circle of imports: ${circle.join(" -> ")}`),
]);
console.log(faults.join("\n") || `${paths.length} source files import only what they may`);
process.exitCode = faults.length > 0 ? 1 : 0;
