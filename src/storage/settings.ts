import { LakeError } from "../base/lake-error.ts";
import type { SendOptions } from "./http/send.ts";
import type { StorageProperties } from "./storage-config.ts";

export { isStorageKey } from "./storage-keys.ts";

/** Checked access to a store's properties. Each method takes the spellings of one setting. */
export class Settings {
  readonly #layers: readonly StorageProperties[];

  /** An earlier layer wins. */
  constructor(...layers: StorageProperties[]) {
    this.#layers = layers;
  }

  /** The one layer that sets any of these, so that the parts of a credential never come from two. */
  layerWith(...names: string[]): Settings {
    return new Settings(this.#layers.find((layer) => new Settings(layer).text(...names) !== undefined) ?? {});
  }

  text(...names: string[]): string | undefined {
    const values = this.#layers.flatMap((layer) => names.map((name) => String(layer[name] ?? "").trim()));
    return values.find(Boolean);
  }

  /** The settings whose names start with `prefix`, without it. */
  under(prefix: string): Record<string, string> {
    const names = this.#layers.flatMap(Object.keys).filter((name) => name.startsWith(prefix));
    return Object.fromEntries(names.map((name) => [name.slice(prefix.length), this.text(name) ?? ""]));
  }

  flag(...names: string[]): boolean | undefined {
    const text = this.text(...names)?.toLowerCase();
    if (text === undefined) return undefined;
    if (["true", "yes", "on", "1"].includes(text)) return true;
    if (["false", "no", "off", "0"].includes(text)) return false;
    throw new LakeError("invalid-argument", `the storage option ${names[0]} must be true or false`);
  }

  positive(...names: string[]): number | undefined {
    const text = this.text(...names);
    if (text === undefined) return undefined;
    if (Number(text) > 0 && Number(text) <= 1e6) return Number(text);
    throw new LakeError("invalid-argument", `the storage option ${names[0]} must be a number above 0, up to a million`);
  }

  get patience(): Pick<SendOptions, "attempts" | "timeout"> {
    const seconds = this.positive("request-timeout", "s3.request-timeout");
    return { attempts: this.positive("max-attempts"), timeout: seconds && seconds * 1000 };
  }
}

/** An endpoint's URL, with no slash at its end. */
export function parseEndpoint(text: string, what: string): string {
  const spelled = text.includes("://") ? text : `https://${text}`;
  const url = URL.canParse(spelled) ? new URL(spelled) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash)
    throw new LakeError("invalid-argument", `${what} must be an http: or https: URL, with no password or query`);
  return url.origin + url.pathname.replace(/\/+$/, "");
}
