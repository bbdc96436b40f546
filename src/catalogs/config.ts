// Named catalogs, from lakekit's file, PyIceberg's file and the environment.
import { platform } from "#platform";
import { decodeUtf8 } from "../base/bytes.ts";
import { LakeError } from "../base/lake-error.ts";
import { checkLimit, MIB } from "../base/limits.ts";
import { isObject, type Properties } from "../base/shape.ts";
import { CheckedStorage } from "../storage/checked-storage.ts";
import { localStorage } from "../storage/local-storage.ts";
import { joinPath } from "../storage/location.ts";
import { type CatalogSettings, flattenSettings } from "./settings.ts";

const MOST_CONFIG_BYTES = MIB;
/** The later one wins. */
const VARIABLE_PREFIXES = ["pyiceberg-", "lakekit-"];

interface Config {
  readonly defaultName: string | undefined;
  readonly catalogs: ReadonlyMap<string, CatalogSettings>;
}

function invalidConfig(reason: string, file?: string): LakeError {
  return new LakeError("invalid-input", reason, { file });
}

function lowerKeys(value: unknown, what: string, file: string): Properties {
  if (value && !isObject(value)) throw invalidConfig(`${what} must hold lines like "key: value"`, file);
  return Object.fromEntries(Object.entries(value || {}).map(([key, item]) => [key.toLowerCase(), item]));
}

async function parseYaml(text: string, file: string): Promise<unknown> {
  const { parseDocument } = await import("./yaml.ts");
  // Every value stays text, so that an account id keeps its zeros.
  const document = parseDocument(text, { schema: "failsafe" });
  const [fault] = [...document.errors, ...document.warnings];
  // The parser's own messages quote the file, which holds secrets.
  if (fault) {
    const kind = fault.code.toLowerCase().replaceAll("_", " ");
    throw invalidConfig(`line ${fault.linePos?.[0].line} is not valid YAML (${kind})`, file);
  }
  try {
    return document.toJS();
  } catch {
    throw invalidConfig("an alias cannot be resolved; put a value that starts with * in quotes", file);
  }
}

async function readConfig(file: string): Promise<Config | undefined> {
  const store = new CheckedStorage(localStorage);
  const status = await store.find(file);
  if (!status) return undefined;
  checkLimit("the size of a config file", status.size, MOST_CONFIG_BYTES, file);
  const text = decodeUtf8(await store.read(file, 0, status.size));
  if (/[\0\uFFFD]/.test(text)) throw invalidConfig("it is not UTF-8 text; save it as that", file);
  const top = lowerKeys(await parseYaml(text, file), "the file", file);
  if (Object.keys(top).length === 0) return undefined;
  const catalogs = Object.entries(lowerKeys(top.catalog, "catalog", file)).map(([name, value]) => {
    return [name, flattenSettings(lowerKeys(value, `the catalog ${name}`, file))] as const;
  });
  return {
    defaultName: top["default-catalog"] ? String(top["default-catalog"]) : undefined,
    catalogs: new Map(catalogs),
  };
}

/** lakekit's file, and then the first that PyIceberg would find. */
async function readConfigFiles(): Promise<Config[]> {
  if (!platform.files) return [];
  const { LAKEKIT_CONFIG, PYICEBERG_HOME } = platform.environment();
  const home = await platform.homeFolder();
  const ownFile = LAKEKIT_CONFIG || (home && joinPath(home, ".lakekit.yaml"));
  if (LAKEKIT_CONFIG && !platform.files.stat(LAKEKIT_CONFIG))
    throw new LakeError("not-found", "LAKEKIT_CONFIG names this file, which is missing", { file: LAKEKIT_CONFIG });
  const own = ownFile ? await readConfig(ownFile) : undefined;
  let shared: Config | undefined;
  for (const folder of [PYICEBERG_HOME, home, "."]) {
    if (folder) shared ??= await readConfig(joinPath(folder, ".pyiceberg.yaml"));
  }
  return [own, shared].filter((config) => config !== undefined);
}

/** `PYICEBERG_CATALOG__PROD__S3__ACCESS_KEY_ID` is `s3.access-key-id` of the catalog `prod`. */
function readVariables(): Config {
  const catalogs = new Map<string, CatalogSettings>();
  let defaultName: string | undefined;
  for (const prefix of VARIABLE_PREFIXES) {
    for (const [variable, value] of Object.entries(platform.environment())) {
      const [section, name, ...key] = variable.split("__").map(asInVariable);
      if (!value) continue;
      if (section === `${prefix}default-catalog`) defaultName = value;
      if (section === `${prefix}catalog` && name && key.length > 0)
        catalogs.set(name, { ...catalogs.get(name), [key.join(".")]: value });
    }
  }
  return { defaultName, catalogs };
}

function asInVariable(name: string): string {
  return name.toLowerCase().replaceAll("_", "-");
}

/** The settings of the catalog with this name, or of the default one. */
export async function configuredCatalog(
  given: string | undefined,
): Promise<{ name: string; settings: CatalogSettings }> {
  const [variables, files] = [readVariables(), await readConfigFiles()];
  const name = given ?? [variables, ...files].find(({ defaultName }) => defaultName)?.defaultName ?? "default";
  // The files are not merged, so that one's secret never goes to the other's server.
  const fromFile = files.map(({ catalogs }) => catalogs.get(name.toLowerCase())).find(Boolean);
  const fromVariables = variables.catalogs.get(asInVariable(name));
  if (fromFile || fromVariables) return { name, settings: { ...fromFile, ...fromVariables } };
  const known = [...new Set([...files, variables].flatMap(({ catalogs }) => [...catalogs.keys()]))];
  const wayOut =
    known.length > 0
      ? `choose from ${known.join(", ")}`
      : "give a URL, or describe it under catalog: in ~/.lakekit.yaml or ~/.pyiceberg.yaml";
  throw new LakeError("not-found", `no catalog named ${name} is configured; ${wayOut}`);
}
