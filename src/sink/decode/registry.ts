import {
  asInteger,
  asObject,
  asObjects,
  asString,
  encodeComponent,
  formatQuery,
  type HttpRequest,
  type HttpResponse,
  isOk,
  isTransient,
  type Properties,
  parseJson,
  send,
  withHeaders,
} from "../../api/extension.ts";
import { LakeError } from "../../api/index.ts";
import { httpUrlOf } from "../auth/oauth.ts";
import { type RegistryLogin, registryLogin } from "../auth/registry-login.ts";
import { type LoadTls, tlsOf } from "../auth/tls.ts";
import { ClientKeys } from "../config/client-keys.ts";
import type { Config } from "../config/config.ts";
import { badRecord } from "../model/record.ts";

export interface SchemaSource {
  /** `AVRO`, `PROTOBUF` or `JSON`. */
  readonly type: string;
  readonly text: string;
  /** All that it refers to, at any depth, each after those that it refers to itself. */
  readonly references: readonly { readonly name: string; readonly text: string }[];
  /** Glue numbers Protobuf's messages in a way of its own. */
  readonly isFromGlue?: boolean;
}

export interface SchemaRegistry {
  /** Refuses a registry that cannot be reached or signed in to. */
  check(): Promise<void>;
  /** `id` is a number or a UUID, and `subject` the one that the topic's name implies. An unknown id is a bad record. */
  load(id: number | string, subject: string): Promise<SchemaSource>;
}

const MOST_REFERENCES = 1000;
/** "Subject", "version" and "schema not found". Any other 404 is a wrong address. */
const UNKNOWN_SCHEMA = /"error_code"\s*:\s*4040[123]/;

const CONTEXT = /^:\.[^:]*:/;

/** Reads schemas from a server with Confluent's API. */
export class ConfluentRegistry implements SchemaRegistry {
  readonly #servers: readonly URL[];
  readonly #tls: LoadTls;
  readonly #login: RegistryLogin;
  #current = 0;

  /** `kafka` has the consumer's keys, from which the login may be inherited. */
  constructor(config: Config, kafka: ClientKeys) {
    config.required("schema.registry.url");
    this.#servers = config
      .list("schema.registry.url")
      .map((text) => httpUrlOf(text) ?? config.fail("schema.registry.url", "must be an http or https URL"));
    if (!config.string("context.name.strategy", ".NullContextNameStrategy").endsWith(".NullContextNameStrategy"))
      config.fail("context.name.strategy", "names a Java class; end schema.registry.url with /contexts/.NAME instead");
    const keys = new ClientKeys(config, config.under("schema.registry."));
    this.#tls = tlsOf(keys);
    this.#login = registryLogin(keys, kafka, this.#tls);
  }

  async #get(path: string, what: string): Promise<unknown> {
    const server = this.#servers[this.#current]!;
    const base = server.origin + server.pathname.replace(/\/+$/, "");
    const options = {
      attempts: 2,
      authorize: async (request: HttpRequest) => withHeaders(request, await this.#login.headersFor(server)),
      retryIf: ({ status, request }: HttpResponse) => status === 401 && this.#login.renew(request.headers ?? {}),
    };
    try {
      const reply = await send({ method: "GET", url: new URL(base + path), tls: await this.#tls() }, options);
      if (isOk(reply)) return parseJson(reply.body, "the schema registry's reply");
      if (reply.status === 404 && UNKNOWN_SCHEMA.test(new TextDecoder().decode(reply.body)))
        throw badRecord(`the schema registry has no ${what}`);
      const code = reply.status === 401 || reply.status === 403 ? "unauthorized" : "io";
      const reason = `the schema registry answered ${reply.status} when asked for ${what}`;
      throw new LakeError(code, reason, { file: base, retryable: isTransient(reply.status) });
    } catch (error) {
      if (error instanceof LakeError && error.retryable) this.#current = (this.#current + 1) % this.#servers.length;
      throw error;
    }
  }

  async check(): Promise<void> {
    await this.#get("/schemas/types", "its schema types");
  }

  /** Ids are numbered within a context, and the subject lets the registry find which. A UUID needs none. */
  async load(id: number | string, ownSubject: string): Promise<SchemaSource> {
    const seen = new Set<string>();
    const references: { name: string; text: string }[] = [];
    const visit = async (reply: Properties, outerContext: string): Promise<string> => {
      // A reference that names no context is in that of the schema that makes it.
      const context = CONTEXT.exec(String(reply.subject))?.[0] ?? outerContext;
      for (const { name, subject, version } of asObjects(reply.references ?? [], "a schema's references")) {
        const named = asString(subject, "a subject");
        const qualified = CONTEXT.test(named) ? named : context + named;
        const path = `/subjects/${encodeComponent(qualified)}/versions/${asInteger(version, "a version")}`;
        if (seen.size === seen.add(`${path} ${name}`).size) continue;
        if (seen.size > MOST_REFERENCES) throw badRecord(`schema ${id} has more than ${MOST_REFERENCES} references`);
        const text = await visit(
          asObject(await this.#get(`${path}?deleted=true`, `version ${version} of ${subject}`), "a schema"),
          CONTEXT.exec(qualified)?.[0] ?? "",
        );
        references.push({ name: asString(name, "a reference's name"), text });
      }
      return asString(reply.schema, "a schema's text");
    };
    const place = typeof id === "string" ? `guids/${id}` : `ids/${id}${formatQuery({ subject: ownSubject })}`;
    const reply = asObject(await this.#get(`/schemas/${place}`, `schema ${id}`), "a schema");
    return { type: asString(reply.schemaType ?? "AVRO", "a schema's type"), text: await visit(reply, ""), references };
  }
}
