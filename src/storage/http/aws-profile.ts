import { platform } from "#platform";
import { decodeUtf8 } from "../../base/bytes.ts";
import { checkLimit, MIB } from "../../base/limits.ts";

const PROFILE_FILE_BYTES = 16 * MIB;

async function readText(path: string): Promise<string> {
  const size = platform.files?.stat(path)?.size;
  if (size === undefined) return "";
  checkLimit("the size of an AWS settings file", size, PROFILE_FILE_BYTES, path);
  return decodeUtf8(await platform.files!.read(path, 0, size));
}

function* settingsOf(text: string, sections: readonly string[]): Generator<[string, string]> {
  let inside = false;
  // The indentation of a key with no value, under which deeper lines belong to one service.
  let nestedUnder = Infinity;
  for (const raw of text.split(/\r\n?|\n/)) {
    const line = raw.replace(/(^|\s)[#;].*/, "").trim();
    const indent = raw.search(/\S/);
    const equals = line.indexOf("=");
    if (line.startsWith("[")) {
      inside = sections.includes(line.slice(1, -1).replaceAll('"', "").trim().replace(/\s+/, " "));
      nestedUnder = Infinity;
    } else if (inside && equals > 0 && indent <= nestedUnder) {
      const value = line.slice(equals + 1).trim();
      nestedUnder = value ? Infinity : indent;
      if (value) yield [line.slice(0, equals).trim().toLowerCase(), value];
    }
  }
}

/** A profile's settings, from AWS's `config` and `credentials` files. */
export async function readAwsProfile(profile: string | undefined): Promise<Map<string, string>> {
  const { AWS_PROFILE, AWS_CONFIG_FILE, AWS_SHARED_CREDENTIALS_FILE } = platform.environment();
  const name = profile || AWS_PROFILE || "default";
  const home = await platform.homeFolder();
  const config = await readText(AWS_CONFIG_FILE || `${home}/.aws/config`);
  const credentials = await readText(AWS_SHARED_CREDENTIALS_FILE || `${home}/.aws/credentials`);
  return new Map([
    ...settingsOf(config, name === "default" ? [name, `profile ${name}`] : [`profile ${name}`]),
    ...settingsOf(credentials, [name]),
  ]);
}
