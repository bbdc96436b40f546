// Packages that are bundled into dist/ are no dependencies, so `npm audit` does not see them. This lists them for the
// scanners that read a CycloneDX bill of materials, and gives their licences.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";

const manifestOf = (folder) => JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));

function componentOf(folder) {
  const { name, version, license } = manifestOf(folder);
  const purl = `pkg:npm/${name.replace("@", "%40")}@${version}`;
  return { type: "library", "bom-ref": purl, name, version, purl, licenses: [{ expression: license }] };
}

function noticeOf(folder) {
  const { name, version, license } = manifestOf(folder);
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
  return `## ${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
}

/** `bundled` has the folders of the packages. The notices are written last, and mark a finished build. */
export function describeBundled(bundled) {
  const folders = [...new Map([...bundled].sort().map((folder) => [componentOf(folder).purl, folder])).values()];
  const [component, components] = [componentOf("."), folders.map(componentOf)];
  const dependencies = [{ ref: component.purl, dependsOn: components.map(({ purl }) => purl) }];
  const bom = {
    bomFormat: "CycloneDX",
    specVersion: "1.5",
    version: 1,
    metadata: { component },
    components,
    dependencies,
  };
  writeFileSync("dist/sbom.cdx.json", `${JSON.stringify(bom, null, 2)}\n`);
  writeFileSync(
    "dist/THIRD-PARTY-NOTICES.md",
    `# Software bundled in this folder\n\n${folders.map(noticeOf).join("\n")}`,
  );
}
