// Kafka Connect's config keys, as the sink reads them.
import { LakeError } from "../../api/index.ts";

interface Ledger {
  readonly values: ReadonlyMap<string, string>;
  readonly read: Set<string>;
  /** Keys that are known and have no effect, with the reason. */
  readonly ignored: Map<string, string>;
}

/**
 * A connector's keys. Reading a key declares it: whatever nobody has read is named at start. Errors name the key
 * and never its value, which may have come from a secret.
 */
export class Config {
  readonly #ledger: Ledger;
  readonly #prefix: string;

  private constructor(ledger: Ledger, prefix: string) {
    this.#ledger = ledger;
    this.#prefix = prefix;
  }

  static of(values: ReadonlyMap<string, string>): Config {
    return new Config({ values, read: new Set(), ignored: new Map() }, "");
  }

  /** The keys that start with `prefix`, without it. */
  under(prefix: string): Config {
    return new Config(this.#ledger, this.#prefix + prefix);
  }

  /** Does not count as reading them. */
  keys(): string[] {
    const all = [...this.#ledger.values.keys()];
    return all.filter((key) => key.startsWith(this.#prefix)).map((key) => key.slice(this.#prefix.length));
  }

  /** Gives every key, but only those that are known count as read. */
  all(isKnown: (key: string) => boolean = () => true): Record<string, string> {
    for (const key of this.keys().filter(isKnown)) this.verbatim(key);
    return Object.fromEntries(this.keys().map((key) => [key, this.#ledger.values.get(this.#prefix + key)!]));
  }

  /** Neither trimmed nor taken as absent when empty. */
  verbatim(key: string): string | undefined {
    this.#ledger.read.add(this.#prefix + key);
    return this.#ledger.values.get(this.#prefix + key);
  }

  /** Trimmed. An empty value counts as absent. */
  string(key: string): string | undefined;
  string(key: string, fallback: string): string;
  string(key: string, fallback?: string): string | undefined {
    return this.verbatim(key)?.trim() || fallback;
  }

  required(key: string): string {
    return this.string(key) ?? this.fail(key, "is required");
  }

  boolean(key: string, fallback: boolean): boolean {
    return this.choice(key, ["true", "false"], fallback ? "true" : "false") === "true";
  }

  integer(key: string, fallback: number, least = 0, most = Number.MAX_SAFE_INTEGER): number {
    const text = this.string(key);
    if (text === undefined) return fallback;
    const value = /^[+-]?\d+$/.test(text) ? Math.min(Number(text), Number.MAX_SAFE_INTEGER) : Number.NaN;
    if (value >= least && value <= most) return value;
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    return this.fail(key, `must be a whole number ${range}`);
  }

  /** Matches in any case. The key is required if there is no fallback. */
  choice<const T extends string>(key: string, choices: readonly T[], fallback?: T): T {
    const text = (this.string(key) ?? fallback ?? this.required(key)).toLowerCase();
    return choices.find((choice) => choice.toLowerCase() === text) ?? this.fail(key, `must be ${choices.join(" or ")}`);
  }

  /** Separated by commas. */
  list(key: string): string[] {
    return this.string(key, "")
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean);
  }

  /** A Java regular expression, which must match the whole of a text. */
  pattern(key: string): RegExp | undefined {
    const text = this.string(key);
    if (text === undefined) return undefined;
    const quoted = (_: string, literal: string): string => literal.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
    const source = text.replace(/^\(\?i\)/, "").replace(/\\Q(.*?)(?:\\E|$)/g, quoted);
    // JavaScript would take these as plain letters.
    if (/\\[pPAZzhHRGX]|&&/.test(source.replaceAll("\\\\", ""))) this.fail(key, "uses syntax that only Java has");
    try {
      new RegExp(source);
      return new RegExp(`^(?:${source})$`, text.startsWith("(?i)") ? "i" : "");
    } catch {
      return this.fail(key, "is not a regular expression that JavaScript can run");
    }
  }

  /** Accepts keys that cannot matter here. Those that are set are logged at start, with `reason`. */
  ignore(keys: readonly string[], reason: string): void {
    for (const key of keys) {
      if (this.verbatim(key) !== undefined) this.#ledger.ignored.set(this.#prefix + key, reason);
    }
  }

  /** Stops the start. `complaint` follows the key's name, as in "is required". */
  fail(key: string, complaint: string): never {
    throw new LakeError("invalid-argument", `the config key ${this.#prefix}${key} ${complaint}`);
  }

  unread(): string[] {
    return [...this.#ledger.values.keys()].filter((key) => !this.#ledger.read.has(key));
  }

  ignored(): ReadonlyMap<string, string> {
    return this.#ledger.ignored;
  }
}
