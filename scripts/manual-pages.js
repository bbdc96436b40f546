import { readdirSync, readFileSync } from "node:fs";

export const PAGES = [
  "README.md",
  ...readdirSync("docs", { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name.replaceAll("\\", "/")}`)
    .sort(),
];

/** A page's code blocks. A `text` block that follows another at once is that one's `output`. */
export function blocksOf(page) {
  const source = readFileSync(page, "utf8");
  return Array.from(
    source.matchAll(/^```(\w+)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?/gms),
    ({ 1: language, 2: text, 3: output, index }) => {
      return { language, text, output, line: source.slice(0, index).split("\n").length };
    },
  );
}
