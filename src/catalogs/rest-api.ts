import { unsupported } from "../base/lake-error.ts";
import { asArray, asStrings, optional, type Properties } from "../base/shape.ts";
import { decodePercent } from "../storage/location.ts";
import { parseEndpoint } from "../storage/settings.ts";
import { invalidArgument } from "../table/scan-options.ts";
import { allPages } from "./all-pages.ts";
import { ApiClient, type CallOptions } from "./api-client.ts";
import { authorizerFor, hasCredentials } from "./authorizer.ts";
import { type CatalogSettings, flattenSettings, required } from "./settings.ts";
import { type Name, pathSegment } from "./table-name.ts";

/** The specification's own spelling of each, after `/v1/{prefix}/`. */
const ENDPOINTS = {
  listNamespaces: ["GET", "namespaces"],
  createNamespace: ["POST", "namespaces"],
  loadNamespace: ["GET", "namespaces/{namespace}"],
  dropNamespace: ["DELETE", "namespaces/{namespace}"],
  updateProperties: ["POST", "namespaces/{namespace}/properties"],
  listTables: ["GET", "namespaces/{namespace}/tables"],
  createTable: ["POST", "namespaces/{namespace}/tables"],
  registerTable: ["POST", "namespaces/{namespace}/register"],
  loadTable: ["GET", "namespaces/{namespace}/tables/{table}"],
  updateTable: ["POST", "namespaces/{namespace}/tables/{table}"],
  dropTable: ["DELETE", "namespaces/{namespace}/tables/{table}"],
  loadCredentials: ["GET", "namespaces/{namespace}/tables/{table}/credentials"],
  renameTable: ["POST", "tables/rename"],
} as const;

type Operation = keyof typeof ENDPOINTS;

function signatureOf(operation: Operation): string {
  return ENDPOINTS[operation].join(" /v1/{prefix}/");
}

export function settingsIn(value: unknown, what: string): CatalogSettings {
  return flattenSettings(Object.fromEntries(asStrings(value, what)));
}

/** The routes of an Iceberg REST catalog, as its `config` route has set them up. */
export class RestApi {
  readonly client: ApiClient;
  /** The user's own. */
  readonly given: CatalogSettings;
  /** Those between the server's defaults and its overrides. */
  readonly settings: CatalogSettings;
  readonly #endpoints: readonly unknown[];
  readonly #root: string;

  private constructor(client: ApiClient, given: CatalogSettings, config: Properties) {
    this.client = client;
    this.given = given;
    this.settings = {
      ...settingsIn(config.defaults, "defaults"),
      ...given,
      ...settingsIn(config.overrides, "overrides"),
    };
    this.#endpoints = optional(asArray, config.endpoints, "endpoints") ?? [];
    const uri = parseEndpoint(required(this.settings, "uri"), "the catalog's uri");
    if (hasCredentials(given) && new URL(uri).origin !== new URL(required(given, "uri")).origin)
      throw unsupported(
        `the catalog sends its clients to ${uri}; to send your credentials there, make that its uri`,
        given.uri,
      );
    // A prefix comes ready for a path: Glue's has a slash, and S3 Tables' is escaped.
    this.#root = [uri, "v1", this.settings.prefix?.replace(/^\/|\/$/g, "")].filter(Boolean).join("/");
  }

  static async connect(given: CatalogSettings, signal: AbortSignal | undefined): Promise<RestApi> {
    const uri = required(given, "uri");
    const authorizer = await authorizerFor(
      { "header.x-iceberg-access-delegation": "vended-credentials,remote-signing", ...given },
      { url: `${uri}/v1/oauth/tokens`, scope: "catalog" },
    );
    const client = new ApiClient(given, authorizer);
    const query = { warehouse: given.warehouse };
    return client.call("GET", `${uri}/v1/config`, { query, signal }, (config) => new RestApi(client, given, config));
  }

  /** A server that lists no endpoints has all of these but the one for credentials. */
  offers(operation: Operation): boolean {
    return this.#endpoints.length > 0
      ? this.#endpoints.includes(signatureOf(operation))
      : operation !== "loadCredentials";
  }

  require(operation: Operation): void {
    if (!this.offers(operation)) throw unsupported(`the catalog does not offer ${signatureOf(operation)}`, this.#root);
  }

  /** As the `parent` of a listing spells it. */
  joinLevels(namespace: Name, escapeLevel = (level: string): string => level): string {
    const separator = decodePercent(this.settings["namespace-separator"] ?? "%1F");
    const ambiguous = namespace.find((level) => level.includes(separator));
    if (ambiguous) throw invalidArgument(`this catalog would read the namespace "${ambiguous}" as several levels`);
    return namespace.map(escapeLevel).join(escapeLevel(separator));
  }

  /** `name` is that of a table if the route has one, and else that of a namespace. */
  call<T>(operation: Operation, name: Name, options: CallOptions, read: (reply: Properties) => T): Promise<T> {
    this.require(operation);
    const [method, route] = ENDPOINTS[operation];
    const namespace = route.includes("{table}") ? name.slice(0, -1) : name;
    name.forEach(pathSegment);
    const path = route.replace(/\{\w+\}/g, (slot) =>
      slot === "{table}" ? pathSegment(name.at(-1)!) : this.joinLevels(namespace, encodeURIComponent),
    );
    return this.client.call(method, `${this.#root}/${path}`, options, read);
  }

  list<T>(operation: Operation, name: Name, options: CallOptions, read: (reply: Properties) => T[]): Promise<T[]> {
    const pageSize = this.settings["rest-page-size"];
    return allPages((token) => {
      // An empty token asks for pages, and some servers reject it, so it goes only with a size.
      const query = { ...options.query, pageSize, pageToken: token ?? (pageSize && "") };
      return this.call(operation, name, { ...options, query }, (reply) => [read(reply), reply["next-page-token"]]);
    });
  }
}
