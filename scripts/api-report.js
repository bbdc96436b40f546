// Lists all that users may rely on in api-report.txt, and makes the manual's reference of the library. It fails if either
// differs from the file that is there. `--write` accepts the difference.
import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { publicDeclarations, withoutComments } from "./declarations.js";
import { libraryReference } from "./library-reference.js";
import { PAGES } from "./manual-pages.js";

const read = (file) => readFileSync(file, "utf8");
const entries = publicDeclarations();

function library() {
  return entries.flatMap(({ entry, exported, declarations }) => [
    `# ${entry}`,
    "",
    ...exported.map((name) => `export ${name}`),
    "",
    ...declarations.map(({ text }) => withoutComments(text)).sort(),
    "",
  ]);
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
  const manual = PAGES.filter((page) => !page.endsWith("architecture.md"))
    .map(read)
    .join("\n");
  const named = Array.from(manual.matchAll(/`([A-Za-z][\w.-]*)(?:=[^`]*)?`/g), ([, key]) => key);
  const isKey = (key) =>
    /^[A-Z]+_[A-Z_]+$/.test(key) ? code.includes(key) : /[.-]/.test(key) && code.includes(`"${key}"`);
  return [...new Set(named)].filter(isKey).sort();
}

// An editor shows an export's comment, and so does the reference, so each must have one.
for (const { exported, declarations } of entries) {
  const bare = declarations.find(({ name, comment }) => exported.includes(name) && !comment);
  if (bare) throw new Error(`${bare.name}, in ${bare.file}, is exported without a doc comment`);
}

const made = {
  "api-report.txt": [...library(), "# Commands", "", ...commands(), "", "# Keys", "", ...keys(), ""].join("\n"),
  "docs/reference/library.md": libraryReference(entries),
};
for (const [file, input] of Object.entries(made)) {
  if (process.argv.includes("--write")) writeFileSync(file, input);
  if (input === read(file)) continue;
  spawnSync("git", ["diff", "--no-index", "--", file, "-"], { input, stdio: ["pipe", "inherit", "inherit"] });
  process.exitCode = 1;
}
console.log(
  process.exitCode
    ? 'The public interface has changed. Nothing released may go; if all is an addition, run "npm run api -- --write".'
    : `The public interface is as ${Object.keys(made).join(" and ")} have it`,
);
