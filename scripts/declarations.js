// Reads the package's public types from the declaration files that the build has made.
import { readFileSync } from "node:fs";
import { posix } from "node:path";

const COMMENT = /^\s*\/\*\*[\s\S]*?\*\/\n/gm;
const BETWEEN_STATEMENTS = /(?<=[;}]\n)(?=(?:\/\*\*(?:(?!\*\/)[\s\S])*\*\/\n)?[a-z])/;
const DECLARATION = /^(?:export )?(?:declare )?(?:abstract )?(interface|type|class|function|const|enum) (\w+)/;

export const withoutComments = (text) => text.replace(COMMENT, "");

/** A declaration file's own declarations, and where the names that it imports or passes on come from. */
function parseModule(file) {
  const statements = readFileSync(file, "utf8").split(BETWEEN_STATEMENTS);
  const [declared, linked, exported] = [new Map(), new Map(), []];
  for (const whole of statements) {
    const [, comment = "", statement] = /^(\/\*\*[\s\S]*?\*\/\n)?([\s\S]*)$/.exec(whole);
    const [, verb, names, from] = /^(import|export) (?:type )?\{([^}]*)\}(?: from "([^"]+)")?/.exec(statement) ?? [];
    const [, kind, name] = DECLARATION.exec(statement) ?? [];
    const text = statement.replace(/^(export )?(declare )?/, "").replace(/^\s*#private;\n/m, "");
    if (name) declared.set(name, { name, kind, comment, text: text.trimEnd(), file });
    if (name && statement.startsWith("export")) exported.push(name);
    for (const item of names?.split(",").filter((part) => part.trim()) ?? []) {
      const [theirs, ours = theirs] = item
        .trim()
        .replace(/^type /, "")
        .split(" as ");
      if (from?.startsWith("."))
        linked.set(ours, [posix.join(posix.dirname(file), from.replace(/\.ts$/, ".d.ts")), theirs]);
      if (verb === "export") exported.push(ours);
    }
  }
  return { declared, linked, exported };
}

function find(file, name) {
  const { declared, linked } = parseModule(file);
  return linked.has(name) ? find(...linked.get(name)) : declared.get(name);
}

export function namesIn(text) {
  return new Set(
    withoutComments(text)
      .replace(/"[^"]*"/g, "")
      .match(/\b[A-Z]\w*/g),
  );
}

/** For each entry point: its exports, and what they mention besides. An earlier entry's declarations are not repeated. */
export function publicDeclarations() {
  const seen = new Set();
  function* reached(declaration) {
    if (!declaration || seen.has(declaration.text)) return;
    seen.add(declaration.text);
    yield declaration;
    for (const name of namesIn(declaration.text)) yield* reached(find(declaration.file, name));
  }
  return Object.entries(JSON.parse(readFileSync("package.json", "utf8")).exports).flatMap(([path, { types }]) => {
    if (!types) return [];
    const exported = parseModule(types).exported.sort();
    const declarations = exported.flatMap((name) => [...reached(find(types, name))]);
    return { entry: posix.join("lakekit", path), exported, declarations };
  });
}
