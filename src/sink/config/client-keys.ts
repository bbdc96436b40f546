import type { Config } from "./config.ts";

const JAAS_OPTION = /([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))/gs;

/** The keys of a Java client, which a config may give under several prefixes. The first layer that sets a key wins. */
export class ClientKeys {
  readonly #layers: readonly Config[];

  constructor(...layers: Config[]) {
    this.#layers = layers;
  }

  /** The layer that sets the key, or else the first. */
  of(key: string): Config {
    return this.#layers.filter((layer) => layer.verbatim(key) !== undefined)[0] ?? this.#layers[0]!;
  }

  string(key: string): string | undefined {
    return this.of(key).string(key);
  }

  required(key: string): string {
    return this.of(key).required(key);
  }

  integer(key: string, fallback: number, least = 1): number {
    return Math.min(this.of(key).integer(key, fallback, least), 2 ** 30);
  }

  choice<const T extends string>(key: string, choices: readonly T[], fallback?: T): T {
    return this.of(key).choice(key, choices, fallback);
  }

  /** The options in `sasl.jaas.config`. */
  jaas(): ReadonlyMap<string, string> {
    return new Map(
      Array.from((this.string("sasl.jaas.config") ?? "").matchAll(JAAS_OPTION), ([, name, double, single, bare]) => [
        name!,
        (double ?? single ?? bare!).replace(/\\(.)/gs, "$1"),
      ]),
    );
  }

  jaasOption(name: string): string {
    return this.jaas().get(name) ?? this.fail("sasl.jaas.config", `must give a ${name}`);
  }

  fail(key: string, complaint: string): never {
    return this.of(key).fail(key, complaint);
  }
}

/** Those of the sink's own consumer, after any that are nearer to the user of them. */
export function consumerKeys(config: Config, ...nearer: Config[]): ClientKeys {
  return new ClientKeys(...nearer, config.under("consumer."), config, config.under("iceberg.kafka."));
}
