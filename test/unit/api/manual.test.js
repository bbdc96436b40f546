import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { PAGES } from "../../../scripts/manual-pages.js";

const proseOf = (page) => readFileSync(page, "utf8").replace(/^ *```.*?^ *```/gms, "");
const linksOf = (page) =>
  Array.from(
    proseOf(page)
      .replace(/`[^`\n]*`/g, "")
      .matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g),
    ([, path, anchor]) => ({
      file: path ? posix.join(posix.dirname(page), path) : page,
      anchor,
    }),
  );

/** As GitHub makes them. */
function anchorsOf(page) {
  const plain = Array.from(proseOf(page).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
  return plain.map((anchor, at) => {
    const earlier = plain.slice(0, at).filter((other) => other === anchor).length;
    return earlier ? `${anchor}-${earlier}` : anchor;
  });
}

test.each([...PAGES, "CONTRIBUTING.md"])("every link of %s leads somewhere", (page) => {
  const anchors = new Map();
  const isSound = ({ file, anchor }) => {
    if (anchor && existsSync(file) && !anchors.has(file)) anchors.set(file, anchorsOf(file));
    return existsSync(file) && (!anchor || anchors.get(file).includes(anchor));
  };
  expect(linksOf(page).filter((link) => !isSound(link))).toEqual([]);
});

test("the README leads to every page, and the recipes to every program", () => {
  const reached = (page) => [page, ...linksOf(page).map(({ file }) => file)];
  expect(reached("README.md")).toEqual(expect.arrayContaining(PAGES));
  expect(reached("docs/recipes.md")).toEqual(
    expect.arrayContaining(readdirSync("examples").map((name) => `examples/${name}`)),
  );
});

test("every code of an error has its way out", () => {
  const [, codes] = /type LakeErrorCode =([^;]*)/.exec(readFileSync("src/base/lake-error.ts", "utf8"));
  const listed = proseOf("docs/reference/errors.md")
    .match(/^\|[^|]*/gm)
    .join();
  expect(listed.match(/(?<=`)[a-z-]+(?=`)/g).sort()).toEqual(codes.match(/[a-z-]+/g).sort());
});
