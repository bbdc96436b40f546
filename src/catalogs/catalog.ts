// From names to tables. Each kind of catalog is a backend, and this is the one public face of them all.

import { STRING } from "../base/data-type.ts";
import { field } from "../base/field.ts";
import { hasCode, LakeError, unlessMissing, unsupported } from "../base/lake-error.ts";
import { checkOptionNames } from "../base/option-names.ts";
import { prefetch } from "../base/prefetch.ts";
import { isObject } from "../base/shape.ts";
import type { TableMetadata } from "../formats/iceberg/metadata.ts";
import type { NewTable } from "../formats/iceberg/metadata-source.ts";
import { pathVersionOf } from "../formats/iceberg/path-version.ts";
import { textCell } from "../rows/out/cells.ts";
import { listing, type RowStream } from "../rows/out/row-stream.ts";
import { baseName, canonical, parentOf } from "../storage/location.ts";
import { asksForProtection, overlay, pickProperties } from "../storage/storage-keys.ts";
import { invalidArgument } from "../table/scan-options.ts";
import type { Access, Backend, FoundTable, NamespaceProperties, NamespaceStore } from "./backend.ts";
import { type DropOptions, type DropResult, dropTable } from "./drop-table.ts";
import { noNamespace, notEmpty, taken } from "./error-codes.ts";
import { formatName, MOST_NAME_LEVELS, type Name, parseName, parseTableName } from "./table-name.ts";

const LISTINGS_AHEAD = 8;

/** Names are written `namespace.table`, with double quotes around a level that holds a dot. */
export interface Catalog {
  /** A row for each namespace under `parent`, at every depth, sorted. */
  namespaces(parent?: string): RowStream;
  /** A row for each table in or under `namespace`, with its full name as `table`. */
  tables(namespace?: string): RowStream;
  /** Throws `not-found` if there is no such namespace. */
  namespaceProperties(name: string): Promise<Record<string, string>>;
  /** Throws `already-exists` if it is there. */
  createNamespace(name: string, properties?: Readonly<Record<string, string>>): Promise<void>;
  /** Sets and removes properties. */
  alterNamespace(
    name: string,
    changes: { set?: Readonly<Record<string, string>> | undefined; unset?: readonly string[] | undefined },
  ): Promise<void>;
  /** Only an empty one. */
  dropNamespace(name: string): Promise<void>;
  /** Changes the name, and moves no file. */
  renameTable(from: string, to: string, options?: Pick<DropOptions, "dryRun">): Promise<void>;
  /** Keeps the table's files unless `purge` is set. */
  dropTable(name: string, options?: DropOptions): Promise<DropResult>;
  /** Gives a name to an Iceberg table whose files exist, which undoes a drop. */
  registerTable(name: string, metadataFile: string, options?: Pick<DropOptions, "dryRun">): Promise<void>;
}

function checkSwitches(options: DropOptions, names: readonly (keyof DropOptions)[]): void {
  checkOptionNames(options, names);
  for (const name of names)
    if (!["boolean", "undefined"].includes(typeof options[name])) throw invalidArgument(`${name} is true or false`);
}

function checkTexts(properties: NamespaceProperties): void {
  if (!isObject(properties) || !Object.values(properties).every((value) => typeof value === "string"))
    throw invalidArgument("a namespace's properties are an object of strings");
}

export class OpenCatalog implements Catalog {
  readonly #backend: Backend;
  readonly #access: Access;
  readonly #warn: (message: string) => void;

  constructor(backend: Backend, access: Access, warn: (message: string) => void) {
    this.#backend = backend;
    this.#access = access;
    this.#warn = warn;
  }

  namespaces(parent?: string, options: object = {}): RowStream {
    checkOptionNames(options, []);
    const root = parent === undefined ? [] : parseName(parent);
    const load = async () => (await this.#descendants(root)).map((name) => [textCell(formatName(name))]);
    return listing([field("namespace", STRING, false)], async function* () {
      yield await load();
    });
  }

  tables(namespace?: string, options: object = {}): RowStream {
    checkOptionNames(options, []);
    const root = namespace === undefined ? [] : parseName(namespace);
    const fields = ["table", "namespace", "name"].map((name) => field(name, STRING, false));
    return listing(fields, () => this.#tableRows(root));
  }

  /** What lies directly in a namespace, by the last level of its name. No table lies at the top. */
  async children(parent: Name, signal: AbortSignal): Promise<Record<"namespaces" | "tables", string[]>> {
    const list = (what: "namespaces" | "tables"): Promise<string[]> => this.#list(what, parent, parent, signal);
    const [namespaces, tables] = await Promise.all([list("namespaces"), parent.length > 0 ? list("tables") : []]);
    return { namespaces, tables };
  }

  get #namespace(): NamespaceStore {
    if (!this.#backend.namespace) throw unsupported(`lakekit does not manage namespaces in ${this.#backend.kind}`);
    return this.#backend.namespace;
  }

  async namespaceProperties(name: string): Promise<Record<string, string>> {
    const properties = await this.#namespace.get(parseName(name), this.#access);
    if (!properties) throw noNamespace(parseName(name));
    return { ...properties };
  }

  async createNamespace(name: string, properties: NamespaceProperties = {}): Promise<void> {
    checkTexts(properties);
    const namespace = parseName(name);
    if (await this.#namespace.get(namespace, this.#access)) throw taken(namespace);
    await this.#namespace
      .create(namespace, properties, this.#access)
      .catch((cause: unknown) => Promise.reject(hasCode(cause, "conflict") ? taken(namespace, cause) : cause));
  }

  async alterNamespace(name: string, changes: Parameters<Catalog["alterNamespace"]>[1]): Promise<void> {
    checkOptionNames(changes, ["set", "unset"]);
    const { set = {}, unset = [] } = changes;
    checkTexts(set);
    if (!Array.isArray(unset) || unset.some((key) => typeof key !== "string" || Object.hasOwn(set, key)))
      throw invalidArgument("unset is a list of names that are not also set");
    await this.namespaceProperties(name);
    await this.#namespace.update(parseName(name), set, unset, this.#access);
  }

  async dropNamespace(name: string): Promise<void> {
    const namespace = parseName(name);
    await this.namespaceProperties(name);
    const inside = await Promise.all(
      (["tables", "namespaces"] as const).map((what) => this.#backend[what](namespace, this.#access)),
    );
    if (inside.flat().length > 0) throw notEmpty(namespace);
    await this.#namespace.drop(namespace, this.#access);
  }

  /** Keeps a name pointed at the newest version of an Iceberg table that takes its commits by path. */
  async pointAt(text: string, metadata: TableMetadata): Promise<void> {
    const name = parseTableName(text);
    const current = await this.#method("metadataFileOf", "register")(name, this.#access).catch(unlessMissing);
    if (current === undefined) return this.registerTable(text, metadata.file);
    if (canonical(parentOf(current)) !== canonical(parentOf(metadata.file))) throw taken(name);
    if (pathVersionOf(current) === undefined)
      throw new LakeError(
        "conflict",
        `another engine has committed to ${text} through the catalog; drop that name, and run \`sync --rebuild\``,
        { file: current },
      );
    if (baseName(current) !== baseName(metadata.file))
      await this.#method("repoint", "register")(name, metadata, current, this.#access);
  }

  async renameTable(from: string, to: string, options: Pick<DropOptions, "dryRun"> = {}): Promise<void> {
    checkSwitches(options, ["dryRun"]);
    const rename = this.#method("rename", "rename");
    await rename(parseTableName(from), parseTableName(to), options.dryRun ?? false, this.#access);
  }

  async dropTable(name: string, options: DropOptions = {}): Promise<DropResult> {
    const { ifState: _, ...switches } = options;
    checkSwitches(switches, ["purge", "dryRun"]);
    const plan = await this.#method("planDrop", "drop")(parseTableName(name), options.purge ?? false, this.#access);
    return dropTable(plan, options, this.#warn);
  }

  async registerTable(name: string, metadataFile: string, options: Pick<DropOptions, "dryRun"> = {}): Promise<void> {
    checkSwitches(options, ["dryRun"]);
    await this.#method("register", "register")(
      parseTableName(name),
      metadataFile,
      options.dryRun ?? false,
      this.#access,
    );
  }

  find(name: string, access: Access): Promise<FoundTable> {
    return this.#backend.find(parseTableName(name), this.#with(access));
  }

  create(name: string, table: NewTable, access: Access): Promise<FoundTable> {
    return this.#method("create", "create")(parseTableName(name), table, this.#with(access));
  }

  #with({ storage, storageOptions, signal }: Access): Access {
    if (!storage && !storageOptions) return { ...this.#access, signal };
    const protection = pickProperties(this.#access.storageOptions ?? {}, asksForProtection);
    return { storage, storageOptions: overlay(protection, storageOptions ?? {}), signal };
  }

  #method<Key extends "create" | "register" | "rename" | "planDrop" | "metadataFileOf" | "repoint">(
    key: Key,
    verb: string,
  ): Required<Backend>[Key] {
    const method = this.#backend[key];
    if (!method) throw unsupported(`lakekit cannot ${verb} tables in ${this.#backend.kind}`);
    return method.bind(this.#backend) as Required<Backend>[Key];
  }

  async *#tableRows(root: Name) {
    const namespaces = [...(root.length > 0 ? [root] : []), ...(await this.#descendants(root))];
    yield* prefetch(namespaces, LISTINGS_AHEAD, async (namespace) => {
      const names = await this.#list("tables", namespace, root);
      return names.map((name) => [formatName([...namespace, name]), formatName(namespace), name].map(textCell));
    });
  }

  /** Parents come before their children. */
  async #descendants(root: Name): Promise<Name[]> {
    const all: Name[][] = [];
    for (let level = [root]; level.length > 0; all.push(level)) {
      if (level[0]!.length >= MOST_NAME_LEVELS)
        throw new LakeError("limit-exceeded", `the catalog's namespaces are nested ${MOST_NAME_LEVELS} deep or more`);
      const children = prefetch(level, LISTINGS_AHEAD, async (parent) =>
        (await this.#list("namespaces", parent, root)).map((name) => [...parent, name]),
      );
      level = [];
      for await (const names of children) for (const name of names) level.push(name);
    }
    return all.flat().sort((left, right) => (left.join("\0") < right.join("\0") ? -1 : 1));
  }

  /** Below the namespace that was asked for, one that has just gone or is closed to this user is passed over. */
  async #list(
    what: "namespaces" | "tables",
    namespace: Name,
    root: Name,
    signal = this.#access.signal,
  ): Promise<string[]> {
    try {
      return [...new Set(await this.#backend[what](namespace, { ...this.#access, signal }))].sort();
    } catch (error) {
      if (namespace === root || !(error instanceof LakeError)) throw error;
      if (error.code === "unauthorized")
        this.#warn(`the ${what} in ${formatName(namespace)} are left out: ${error.reason}`);
      else if (error.code !== "not-found") throw error;
      return [];
    }
  }
}
