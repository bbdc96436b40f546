import { hasCode, unlessMissing } from "../base/lake-error.ts";
import { asArray, asString, asStrings, own, type Properties } from "../base/shape.ts";
import type { TableMetadata } from "../formats/iceberg/metadata.ts";
import type { NewTable } from "../formats/iceberg/metadata-source.ts";
import { joinPath } from "../storage/location.ts";
import type { Access, Backend, DropPlan, FoundTable, NamespaceStore } from "./backend.ts";
import { taken } from "./error-codes.ts";
import type { RestApi } from "./rest-api.ts";
import { type LoadedTable, loadTable, parseLoadedTable, parseStagedTable, restTable, storageOf } from "./rest-table.ts";
import { type Name, pathSegment } from "./table-name.ts";

const MOST_CHANGE_ATTEMPTS = 5;

function ignoreReply(): void {}

function identifierOf(name: Name): Properties {
  return { namespace: name.slice(0, -1), name: name.at(-1) };
}

function columnsOf(schema: unknown): string {
  const fields = asArray(own(schema, "fields"), "a schema's fields");
  // The server gives new ids, so nested types do not compare.
  return JSON.stringify(fields.map((field) => [own(field, "name"), String(own(field, "type")).replaceAll(" ", "")]));
}

/** A change whose reply was lost is made again only once `isApplied` has found that it was not. */
async function settle(change: () => Promise<unknown>, isApplied: () => Promise<boolean>): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      await change();
      return;
    } catch (error) {
      const isUnknown = hasCode(error, "commit-unknown");
      // The first request may have landed after it was looked for, and so made this one fail.
      if ((isUnknown || attempt > 1) && (await isApplied().catch(() => Promise.reject(error)))) return;
      if (!isUnknown || attempt === MOST_CHANGE_ATTEMPTS) throw error;
    }
  }
}

/** An Iceberg REST catalog. */
export class RestCatalog implements Backend {
  readonly kind = "a REST catalog";
  readonly #api: RestApi;
  readonly #awsService: string | undefined;

  constructor(api: RestApi) {
    this.#api = api;
    this.#awsService = api.given["rest.signing-name"];
  }

  readonly namespace: NamespaceStore = {
    get: (namespace, { signal }) =>
      this.#api
        .call("loadNamespace", namespace, { signal }, ({ properties }) =>
          Object.fromEntries(asStrings(properties, "properties")),
        )
        .catch(unlessMissing),
    create: (namespace, properties, { signal }) =>
      this.#api.call("createNamespace", [], { body: { namespace, properties }, signal }, ignoreReply),
    update: (namespace, updates, removals, { signal }) =>
      this.#api.call(
        "updateProperties",
        namespace,
        { body: { updates, removals }, signal, repeatable: true },
        ignoreReply,
      ),
    drop: (namespace, { signal }) => this.#api.call("dropNamespace", namespace, { signal }, ignoreReply),
  };

  async metadataFileOf(name: Name, access: Access): Promise<string> {
    return (await loadTable(this.#api, name, access)).metadata.file;
  }

  /** A server that cannot overwrite a name lacks it for a moment. */
  async repoint(name: Name, { file }: TableMetadata, _: string, access: Access): Promise<void> {
    const body = { name: name.at(-1), "metadata-location": file, overwrite: true };
    await this.#api
      .call("registerTable", name.slice(0, -1), { body, signal: access.signal, repeatable: true }, ignoreReply)
      .catch(async (error: unknown) => {
        if (!hasCode(error, "conflict", "unsupported", "invalid-input")) throw error;
        await (await this.planDrop(name, false, access)).remove();
        await this.register(name, file, false, {});
      });
  }

  async namespaces(parent: Name, { signal }: Access): Promise<string[]> {
    // AWS's catalogs have one level, and reject a question about a second.
    if (parent.length > 0 && (this.#awsService === "glue" || this.#awsService === "s3tables")) return [];
    const query = { parent: this.#api.joinLevels(parent) || undefined };
    const listed = await this.#api.list("listNamespaces", [], { query, signal }, ({ namespaces }) =>
      asArray(namespaces ?? [], "namespaces").map((name) => asArray(name, "a namespace").map(String)),
    );
    // Some servers ignore the parent, and some answer with every depth at once.
    return listed
      .filter((name) => name.length > parent.length && parent.every((level, at) => name[at] === level))
      .map((name) => name[parent.length]!);
  }

  tables(namespace: Name, { signal }: Access): Promise<string[]> {
    return this.#api.list("listTables", namespace, { signal }, ({ identifiers }) =>
      asArray(identifiers ?? [], "identifiers").map((item) => asString(own(item, "name"), "a table's name")),
    );
  }

  async find(name: Name, access: Access): Promise<FoundTable> {
    return restTable(this.#api, name, await loadTable(this.#api, name, access), access);
  }

  async create(name: Name, table: NewTable, access: Access): Promise<FoundTable> {
    // AWS's catalogs cannot stage a table, and others that cannot say so in several ways.
    const canStage = this.#awsService !== "glue" && this.#awsService !== "s3tables" && this.#api.offers("updateTable");
    const staged = canStage
      ? await this.#stage(name, table, access).catch((error: unknown) =>
          hasCode(error, "unsupported", "invalid-input") ? undefined : Promise.reject(error),
        )
      : undefined;
    const made = staged ?? (await this.#createAtOnce(name, table, access));
    const found = await restTable(this.#api, name, made, access);
    return made.metadata.isDraft ? found : { ...found, abandon: () => this.#dropIfUnused(name, made) };
  }

  async #stage(name: Name, table: NewTable, access: Access): Promise<LoadedTable> {
    const namespace = name.slice(0, -1);
    const request = (location: string | undefined, signal?: AbortSignal): Promise<LoadedTable> => {
      const body = { name: name.at(-1), location, ...table, "stage-create": true };
      return this.#api.call("createTable", namespace, { body, signal, repeatable: true }, parseStagedTable);
    };
    let staged: LoadedTable | undefined;
    const stage = async (): Promise<void> => {
      staged = await request(undefined, access.signal);
    };
    await this.#add(name, access, stage, () => false);
    const { metadata } = staged!;
    // A reply that names a metadata file may come from a server that took no notice, and made the table.
    if (!metadata.isDraft && (await this.#loadIfThere(name, access))?.metadata.uuid === metadata.uuid) return staged!;
    return { ...staged!, metadata: { ...metadata, isDraft: true }, restage: () => request(metadata.location) };
  }

  async #dropIfUnused(name: Name, { metadata }: LoadedTable): Promise<void> {
    const plan = await this.planDrop(name, this.#awsService === "s3tables", {});
    if (plan.metadata.file === metadata.file) await plan.remove();
  }

  async #createAtOnce(name: Name, table: NewTable, access: Access): Promise<LoadedTable> {
    const namespace = name.slice(0, -1);
    let created: LoadedTable | undefined;
    await this.#add(
      name,
      access,
      async () => {
        const body = { name: name.at(-1), location: await this.#locationFor(name, access), ...table };
        created = await this.#api.call("createTable", namespace, { body, signal: access.signal }, parseLoadedTable);
      },
      ({ metadata }) =>
        metadata.snapshots.size === 0 &&
        columnsOf(metadata.schemas.get(metadata.currentSchemaId)) === columnsOf(table.schema),
    );
    return created ?? loadTable(this.#api, name, access);
  }

  async register(name: Name, metadataFile: string, dryRun: boolean, access: Access): Promise<void> {
    this.#api.require("registerTable");
    if (dryRun) return this.#checkFree(name, access);
    const body = { name: name.at(-1), "metadata-location": metadataFile };
    return this.#add(
      name,
      access,
      () => this.#api.call("registerTable", name.slice(0, -1), { body, signal: access.signal }, ignoreReply),
      ({ metadata }) => metadata.file === metadataFile,
    );
  }

  async rename(from: Name, to: Name, dryRun: boolean, access: Access): Promise<void> {
    this.#api.require("renameTable");
    const { uuid } = (await loadTable(this.#api, from, access)).metadata;
    if (dryRun) return this.#checkFree(to, access);
    const body = { source: identifierOf(from), destination: identifierOf(to) };
    await this.#add(
      to,
      access,
      () => this.#api.call("renameTable", [], { body, signal: access.signal }, ignoreReply),
      ({ metadata }) => metadata.uuid === uuid,
    );
  }

  async planDrop(name: Name, purge: boolean, access: Access): Promise<DropPlan> {
    this.#api.require("dropTable");
    const loaded = await loadTable(this.#api, name, access);
    const { metadata } = loaded;
    // A server's own purge follows the metadata out of the table's location. S3 Tables allows no other, and has no outside.
    const byCatalog = purge && this.#awsService === "s3tables";
    const options = { query: { purgeRequested: String(byCatalog) }, signal: access.signal };
    const isGone = async (): Promise<boolean> => {
      const now = await this.#loadIfThere(name, access);
      return !now || now.metadata.uuid !== metadata.uuid;
    };
    return {
      metadata,
      storage: purge && !byCatalog ? await storageOf(this.#api, name, loaded, access) : undefined,
      remove: () => settle(() => this.#api.call("dropTable", name, options, ignoreReply), isGone),
    };
  }

  async #checkFree(name: Name, access: Access): Promise<void> {
    if (await this.#loadIfThere(name, access)) throw taken(name);
  }

  /** Makes a request that gives `name` to a table, and the namespace if that turns out to be missing. */
  async #add(name: Name, access: Access, request: () => Promise<void>, isOurs: (table: LoadedTable) => boolean) {
    // A table that no URL can name could never be loaded or dropped.
    name.forEach(pathSegment);
    this.#api.joinLevels(name.slice(0, -1));
    const isApplied = async (): Promise<boolean> => {
      const table = await this.#loadIfThere(name, access);
      return table !== undefined && isOurs(table);
    };
    try {
      await settle(request, isApplied).catch(async (error: unknown) => {
        if (!hasCode(error, "not-found")) throw error;
        await this.#makeNamespace(name.slice(0, -1), access);
        await settle(request, isApplied);
      });
    } catch (cause) {
      if (!hasCode(cause, "conflict")) throw cause;
      throw taken(name, cause);
    }
  }

  async #makeNamespace(namespace: Name, access: Access): Promise<void> {
    const exists = async (): Promise<boolean> => (await this.namespace.get(namespace, access)) !== undefined;
    if (await exists()) return;
    if (namespace.length > 1) await this.#makeNamespace(namespace.slice(0, -1), access);

    await settle(() => this.namespace.create(namespace, {}, access), exists).catch((error: unknown) =>
      hasCode(error, "conflict") ? undefined : Promise.reject(error),
    );
  }

  /** Glue, alone, leaves it to the client: under the database's location, or else the warehouse, as PyIceberg does. */
  async #locationFor(name: Name, { signal }: Access): Promise<string | undefined> {
    if (this.#awsService !== "glue") return undefined;
    const read = ({ properties }: Properties): unknown => own(properties, "location");
    const database = await this.#api.call("loadNamespace", name.slice(0, -1), { signal }, read);
    const warehouse = this.#api.given["glue.warehouse"];
    const folder = database ?? (warehouse && joinPath(warehouse, `${name[0]}.db`));
    return folder ? joinPath(String(folder), name.at(-1)!) : undefined;
  }

  #loadIfThere(name: Name, access: Access): Promise<LoadedTable | undefined> {
    return loadTable(this.#api, name, access).catch(unlessMissing);
  }
}
