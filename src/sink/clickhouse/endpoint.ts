// Where ClickHouse is and how to sign in, from the connector's keys and from the Java driver's properties among them.
import type { Config } from "../config/config.ts";
import { readPemFile } from "../config/read-config.ts";

export interface Endpoint {
  readonly url: string;
  readonly username: string;
  readonly password: string;
  /** Options for Node's TLS, if any differ from its defaults. */
  readonly tls: object | undefined;
  /** ClickHouse's settings that the driver would send with each request. */
  readonly settings: Readonly<Record<string, string>>;
}

const DRIVER_KEY = "jdbcConnectionProperties";
const TLS_PORTS = [443, 8443];
/** Properties that tune the driver itself. Any other that is not read here might protect or choose rows. */
const TUNING =
  /timeout|keep_?alive|compress|buffer|^socket_|_ttl$|^(retry|failover|async|format|client_name|product_name|http_connection_provider|max_(open_connections|queued_\w+|threads_per_client)|(health_check|node_(check|discovery))_\w+)$/;

/** As in a URL's query, with or without its `?`. */
function driverProperties(config: Config): Map<string, string> {
  const pairs = config.string(DRIVER_KEY, "").replace(/^\?/, "").split("&");
  return new Map(
    pairs.flatMap((pair) =>
      Array.from(new URLSearchParams(pair.trim()), ([name, value]) => {
        // The driver takes a name alone as true, and with `!` as false.
        const text = pair.includes("=") ? value.trim() : String(!name.startsWith("!"));
        return [name.replace(/^!/, "").trim().toLowerCase(), text] as const;
      }),
    ),
  );
}

export function readEndpoint(config: Config): Endpoint {
  const [host, port] = [config.required("hostname"), config.integer("port", 8443, 1, 65_535)];
  if (!/^([\w.-]+|\[[\da-f:]+\])$/i.test(host))
    config.fail("hostname", "must be a host's name alone, with no scheme, port or path");
  if (!/^(none|ignore|direct)$/i.test(config.string("proxyType", "none")))
    config.fail("proxyType", "asks for a proxy, which is not supported");
  config.ignore(["proxyHost", "proxyPort"], "proxyType asks for no proxy");

  const driver = driverProperties(config);
  const take = (name: string): string | undefined => {
    const value = driver.get(name);
    driver.delete(name);
    return value || undefined;
  };
  const choice = (name: string, choices: readonly string[]): string | undefined => {
    const value = take(name)?.toLowerCase();
    if (value === undefined || choices.includes(value)) return value;
    return config.fail(DRIVER_KEY, `must have ${name}=${choices.join(" or ")}`);
  };
  const file = (name: string): string | undefined => [take(name)].map((path) => path && readPemFile(path))[0];
  // Whichever asks for TLS wins, so that a password never goes in the clear by a slip.
  const isAsked = choice("ssl", ["true", "false"]) === "true";
  const isSecure = config.boolean("ssl", TLS_PORTS.includes(port)) || isAsked;
  const tls = Object.entries({
    servername: [config.string("ssl_socket_sni"), take("ssl_socket_sni")].find(Boolean),
    rejectUnauthorized: choice("sslmode", ["strict", "none"]) === "none" ? false : undefined,
    ca: file("sslrootcert"),
    cert: file("sslcert"),
    key: file("sslkey"),
  }).filter(([, value]) => value !== undefined);
  const [user, password] = [take("user"), take("password")];
  const settings = [take("custom_http_params"), take("custom_settings")]
    .flatMap((list) => list?.split(",") ?? [])
    .map((pair) => pair.split(/=(.*)/s, 2).map((part) => part.trim()));
  if (settings.some((pair) => pair.length < 2)) config.fail(DRIVER_KEY, "must have its settings as name=value,...");
  const unknown = [...driver.keys()].find((name) => !TUNING.test(name));
  if (unknown !== undefined)
    config.fail(DRIVER_KEY, `has ${/^\w{1,40}$/.test(unknown) ? unknown : "a property"}, which is not supported`);
  return {
    url: `${isSecure ? "https" : "http"}://${host}:${port}`,
    username: config.string("username", user ?? "default"),
    password: config.verbatim("password") || (password ?? ""),
    tls: isSecure && tls.length > 0 ? Object.fromEntries(tls) : undefined,
    settings: Object.fromEntries(settings),
  };
}
