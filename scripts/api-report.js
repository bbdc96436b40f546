// Lists all that users may rely on, and compares that with api-report.txt. `--write` accepts the difference.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { posix } from "node:path";

const REPORT = "api-report.txt";
const read = (file) => readFileSync(file, "utf8");

/** A declaration file's own declarations, and where the names that it imports or passes on come from. */
function parseModule(file) {
  const statements = read(file)
    .replace(/^\s*\/\*\*[\s\S]*?\*\/\n/gm, "")
    .split(/^(?=[a-z])/m);
  const [declared, linked, exported] = [new Map(), new Map(), []];
  for (const statement of statements) {
    const [, verb, names, from] = /^(import|export) (?:type )?\{([^}]*)\}(?: from "([^"]+)")?/.exec(statement) ?? [];
    const [, name] =
      /^(?:export )?(?:declare )?(?:abstract )?(?:interface|type|class|function|const|enum) (\w+)/.exec(statement) ??
      [];
    if (name)
      declared.set(
        name,
        statement
          .replace(/^(export )?(declare )?/, "")
          .replace(/^\s*#private;\n/m, "")
          .trimEnd(),
      );
    if (name && statement.startsWith("export")) exported.push(name);
    for (const item of names?.split(",").filter((text) => text.trim()) ?? []) {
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

/** Adds a declaration, and all that it mentions. */
function collect(file, name, found) {
  const { declared, linked } = parseModule(file);
  if (linked.has(name)) return collect(...linked.get(name), found);
  const text = declared.get(name);
  if (!text || found.has(text)) return;
  found.add(text);
  for (const mentioned of new Set(text.replace(/"[^"]*"/g, "").match(/\b[A-Z]\w*/g))) collect(file, mentioned, found);
}

function library() {
  const seen = new Set();
  return Object.entries(JSON.parse(read("package.json")).exports).flatMap(([entry, { types }]) => {
    if (!types) return [];
    const before = seen.size;
    const names = parseModule(types).exported.sort();
    for (const name of names) collect(types, name, seen);
    return [
      `# ${posix.join("lakekit", entry)}`,
      "",
      ...names.map((name) => `export ${name}`),
      "",
      ...[...seen].slice(before).sort(),
      "",
    ];
  });
}

function commands() {
  const help = (...args) => execFileSync(process.execPath, ["bin/lakekit.js", ...args, "--help"], { encoding: "utf8" });
  const names = Array.from(
    help()
      .split("Commands:")[1]
      .matchAll(/^ {2}(?!help)([a-z]+)/gm),
    ([, name]) => name,
  );
  return names.sort().flatMap((name) => {
    const text = help(name).replace(/\n {4,}/g, " ");
    const flags = Array.from(
      text.matchAll(/^ {2}((?:-\w, )?--\S+(?: <\S+>)?)(?:.*?(\(choices: [^)]*))?/gm),
      ([, flag, choices]) => `  ${flag}${choices ? ` ${choices})` : ""}`,
    );
    return [/^Usage: (.*)/.exec(text)[1], ...flags.sort()];
  });
}

/** The settings, properties and variables that the manual names, and whether the code still spells each. */
function keys() {
  const sources = readdirSync("src", { recursive: true }).filter(
    (name) => name.endsWith(".ts") && !name.startsWith("generated"),
  );
  const code = sources.map((name) => read(`src/${name}`)).join("\n");
  return readdirSync("docs")
    .filter((name) => name.endsWith(".md") && name !== "architecture.md")
    .sort()
    .flatMap((page) => {
      const named = Array.from(read(`docs/${page}`).matchAll(/`([A-Za-z][\w.-]*)(?:=[^`]*)?`/g), ([, key]) => key);
      const isKey = (key) =>
        /^[A-Z]+_[A-Z_]+$/.test(key) ? code.includes(key) : /[.-]/.test(key) && code.includes(`"${key}"`);
      return [...new Set(named.filter(isKey))].sort().map((key) => `${page.slice(0, -3)}: ${key}`);
    });
}

/** An editor shows an export's comment, so each must have one. */
function checkComment(file, name) {
  const { linked } = parseModule(file);
  if (linked.has(name)) return checkComment(...linked.get(name));
  if (!new RegExp(`\\*/\\nexport (declare )?\\w+ ${name}\\b`).test(read(file)))
    throw new Error(`${name}, in ${file}, is exported without a doc comment`);
}

for (const { types } of Object.values(JSON.parse(read("package.json")).exports))
  for (const name of types ? parseModule(types).exported : []) checkComment(types, name);

const report = [...library(), "# Commands", "", ...commands(), "", "# Keys", "", ...keys(), ""].join("\n");
if (process.argv.includes("--write")) writeFileSync(REPORT, report);
if (report !== read(REPORT)) {
  try {
    execFileSync("git", ["diff", "--no-index", "--", REPORT, "-"], {
      input: report,
      stdio: ["pipe", "inherit", "inherit"],
    });
  } catch {
    console.error(
      `The public interface has changed. Nothing released may go; if all is an addition, run "npm run api -- --write".`,
    );
  }
  process.exitCode = 1;
} else console.log(`The public interface is as ${REPORT} lists it`);
