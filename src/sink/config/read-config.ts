import { isUtf8 } from "node:buffer";
import { readFileSync } from "node:fs";
import { getProperties } from "properties-file";
import { isObject, JsonNumber, messageOf, type Properties, parseJsonValue, platform } from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";

/** A connector's keys, as Kafka Connect's REST API takes them. */
export type SinkConfig = Readonly<Record<string, string | number | boolean | null | undefined>>;

const REFERENCE = /\$\{([\w.-]+):([^}]*)\}/g;
/** What a connector takes from its worker. The rest of a worker's keys are about Connect itself. */
const INHERITED = /^(bootstrap\.servers$|security\.protocol$|(ssl|sasl|consumer)\.|(key|value)\.converter)/;

function invalid(reason: string, file?: string): LakeError {
  return new LakeError("invalid-argument", reason, { file });
}

export function readSmallFile(path: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (cause) {
    const isMissing = (cause as { code?: string }).code === "ENOENT";
    throw new LakeError(isMissing ? "not-found" : "io", isMissing ? "there is no such file" : messageOf(cause), {
      file: path,
    });
  }
}

/** PEM is ASCII, whatever the comments around it are in. A binary store gives text that is not PEM. */
export function readPemFile(path: string): string {
  return new TextDecoder().decode(readSmallFile(path));
}

export function readTextFile(path: string): string {
  const bytes = readSmallFile(path);
  if (!isUtf8(bytes)) throw invalid("this is not UTF-8 text; save it as UTF-8", path);
  return new TextDecoder().decode(bytes);
}

/** Java's `.properties` format. As in Java, the last of two entries with one key wins. */
export function parseProperties(text: string): Map<string, string> {
  return new Map(Object.entries(getProperties(text)));
}

function parseJsonConfig(text: string, file: string): Properties {
  let parsed: unknown;
  try {
    parsed = parseJsonValue(text);
  } catch (error) {
    // The parser quotes the text, which may hold a password.
    const twice = /the key .* twice/.exec(messageOf(error));
    throw invalid(twice ? `this has ${twice[0]}` : "this is not valid JSON; look at its commas and quotes", file);
  }
  if (!isObject(parsed)) throw invalid("a config is a JSON object", file);
  return isObject(parsed.config) ? { name: parsed.name, ...parsed.config } : parsed;
}

/** Reads a connector's or worker's config: `.properties`, or JSON with or without Connect's `{name, config}` around it. */
export function readSinkConfig(path: string): SinkConfig {
  const text = readTextFile(path);
  const isJson = /^\s*[{[]/.test(text) || /\.json$/i.test(path);
  return Object.fromEntries(isJson ? textsOf(parseJsonConfig(text, path)) : parseProperties(text));
}

function textsOf(config: Properties): [string, string][] {
  return Object.entries(config).flatMap(([key, value]): [string, string][] => {
    if (value === null || value === undefined) return [];
    if (isObject(value) || (Array.isArray(value) && value.some((item) => typeof item === "object")))
      throw invalid(`the config key ${key} must be a string, a number or a boolean`);
    return [[key, value instanceof JsonNumber ? value.text : String(value)]];
  });
}

function resolveReferences(key: string, text: string): string {
  return text.replace(REFERENCE, (reference, provider: string, place: string) => {
    if (provider !== "env" && provider !== "file")
      throw invalid(`the config key ${key} refers to the provider ${provider}; there are only env and file`);
    const cut = place.lastIndexOf(":");
    const name = place.slice(cut + 1);
    if (provider === "file" && cut < 1) throw invalid(`the config key ${key} must name a file and a key in it`);
    const value =
      provider === "env" ? platform.environment()[name] : parseProperties(readTextFile(place.slice(0, cut))).get(name);
    if (typeof value !== "string") throw invalid(`the config key ${key} refers to ${reference}, which is not set`);
    return value;
  });
}

/**
 * One set of keys, with references resolved and `consumer.override.` folded into `consumer.`. As in Connect, a
 * connector that names a converter takes none of the worker's settings for it.
 */
export function mergeConfigs(
  connector: SinkConfig,
  worker: SinkConfig,
): { values: Map<string, string>; left: string[] } {
  const own = textsOf(connector);
  const isInherited = (key: string): boolean =>
    INHERITED.test(key) && !own.some(([name]) => /^(key|value)\.converter$/.test(name) && key.startsWith(name));
  const inherited = textsOf(worker).filter(([key]) => isInherited(key));
  const overrides = own.filter(([key]) => key.startsWith("consumer.override."));
  const values = new Map<string, string>();
  for (const [key, text] of [...inherited, ...own, ...overrides])
    values.set(key.replace(/^consumer\.override\./, "consumer."), resolveReferences(key, text));
  return { values, left: Object.keys(worker).filter((key) => !INHERITED.test(key)) };
}
