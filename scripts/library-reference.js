// The manual's reference of the library, made from its types and their comments.
import { namesIn, withoutComments } from "./declarations.js";

const OPENING = `# The library

This page is made from lakekit's types by \`npm run api -- --write\`, so your editor shows the same text. For a way in, read
[Reading tables](../guides/reading.md) and [Writing tables](../guides/writing.md).

Every function refuses an option that it does not know. An option marked \`?\` may also be \`undefined\`.`;
const MEMBER = /^(?: {4}(\/\*\*[\s\S]*?\*\/)\n)? {4}(\S.*(?:\n {4}[ }].*)*)$/gm;

function parseComment(comment = "") {
  const text = comment.replace(/^\s*\/\*\*\s?|\s*\*\/\s*$/g, "").replace(/^\s*\* ?/gm, "");
  const [prose, example] = text.split(/\s*@example\s*/);
  return { prose: prose.replace(/\s+/g, " "), example };
}

// Not `ts`, which marks the examples that the tests run.
const fenced = (code, indent = "") =>
  ["```typescript", ...code.split("\n"), "```"].map((line) => indent + line).join("\n");

function signatureOf(text) {
  const line = withoutComments(text)
    .replace(/\s+/g, " ")
    .replace(/;( }|$)/g, "$1");
  return line
    .replace(/^function |\breadonly (?=\[?\w+\??:)/g, "")
    .replace(/(\?: [^;]*?) \| undefined(?=;| }|$)/g, "$1");
}

/** The compiler puts each member of a union that has comments on lines of its own. */
function tidy(text) {
  return text.replace(/\{\n( {4}[^/\n]*\n)+\}/g, signatureOf).replace(/ *\n? \| (?=\{)/g, "\n| ");
}

function members(body) {
  return Array.from(body.matchAll(MEMBER), ([, comment, text]) => {
    const { prose, example } = parseComment(comment);
    return `- \`${signatureOf(text)}\`${prose && `\\\n  ${prose}`}${example ? `\n${fenced(example, "  ")}` : ""}`;
  }).filter((item) => !item.startsWith("- `protected"));
}

function section({ name, kind, comment, text }, linkTo) {
  const { prose, example } = parseComment(comment);
  const [, head, body] = /^((?:interface|class) [^\n]*|type \w+ =) \{\n([\s\S]*)\n\};?$/.exec(text) ?? [];
  const inherited = / extends (.*)/.exec(head?.replace(/^(\w+ \w+)<[^>]*>/, "$1") ?? "")?.[1];
  const links = [...namesIn(text)].filter((other) => other !== name).flatMap((other) => linkTo(other) ?? []);
  return [
    `### ${name}${kind === "function" ? "()" : ""}`,
    prose,
    body === undefined ? fenced(kind === "function" ? signatureOf(text) : tidy(text)) : members(body).join("\n"),
    inherited && `It also has the members of \`${inherited}\`.`,
    example && fenced(example),
    links.length > 0 && `See ${links.join(", ")}.`,
  ];
}

const isValue = ({ kind }) => ["function", "const"].includes(kind);

/** `entries` are those of `publicDeclarations`. */
export function libraryReference(entries) {
  const byName = (left, right) => left.name.localeCompare(right.name, "en");
  const groups = entries.flatMap(({ entry, exported, declarations }) => {
    const [own, others] = [true, false].map((is) => declarations.filter(({ name }) => exported.includes(name) === is));
    return [
      [`Functions and values of \`${entry}\``, own.filter(isValue)],
      [`Types of \`${entry}\``, own.filter((one) => !isValue(one))],
      [`Parts of those types, which \`${entry}\` does not export`, others],
    ].flatMap(([heading, list]) =>
      list.length > 0 ? { heading, list: list.sort(byName), isListed: list !== others } : [],
    );
  });
  // Headings that differ only in letter case, as `query` and `Query` do, get numbered anchors.
  const [anchors, counts] = [new Map(), new Map()];
  for (const { name } of groups.flatMap(({ list }) => list)) {
    const anchor = name.toLowerCase();
    anchors.set(name, counts.has(anchor) ? `${anchor}-${counts.get(anchor)}` : anchor);
    counts.set(anchor, (counts.get(anchor) ?? 0) + 1);
  }
  const linkTo = (name) => (anchors.has(name) ? `[\`${name}\`](#${anchors.get(name)})` : undefined);
  const parts = [
    OPENING,
    ...groups
      .filter(({ isListed }) => isListed)
      .map(({ heading, list }) => `**${heading}:** ${list.map(({ name }) => linkTo(name)).join(", ")}`),
    ...groups.flatMap(({ heading, list }) => [`## ${heading}`, ...list.flatMap((one) => section(one, linkTo))]),
  ];
  return `${parts.filter(Boolean).join("\n\n")}\n`;
}
