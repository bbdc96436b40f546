// The two tables that PyIceberg's SQL catalog and Java's JDBC catalog share. A namespace's levels are joined by dots.

import { hasCode, unlessMissing, unsupported } from "../../base/lake-error.ts";
import type { Properties } from "../../base/shape.ts";
import { asString } from "../../base/shape.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import type { NamespaceProperties } from "../backend.ts";
import type { CatalogSettings } from "../settings.ts";
import type { Name } from "../table-name.ts";
import { formatName } from "../table-name.ts";
import type { PointerStore } from "./pointer-store.ts";
import { moved } from "./pointer-store.ts";
import type { SqlDriver } from "./sql-driver.ts";
import { connectSql } from "./sql-driver.ts";

const DEFINITIONS = [
  `iceberg_tables (catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,
    metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000), PRIMARY KEY (catalog_name, table_namespace, table_name))`,
  `iceberg_namespace_properties (catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255) NOT NULL,
    property_value VARCHAR(1000), PRIMARY KEY (catalog_name, namespace, property_key))`,
];
const OF_NAMESPACE = "catalog_name = ? AND table_namespace = ?";
const OF_TABLE = `${OF_NAMESPACE} AND table_name = ?`;
const PROPERTIES = "iceberg_namespace_properties WHERE catalog_name = ? AND namespace = ?";
/** The row that keeps a namespace without properties in being. */
const EXISTS = "exists";

function joined(namespace: Name): string {
  const dotted = namespace.find((level) => level.includes("."));
  if (dotted) throw invalidArgument(`this catalog would read the namespace "${dotted}" as several levels`);
  return namespace.join(".");
}

/** Newer catalogs keep views in the same table. */
const isTable = ({ iceberg_type: type }: Properties): boolean => (type ?? "TABLE") === "TABLE";

export async function sqlStore(settings: CatalogSettings): Promise<PointerStore> {
  const [driver, catalog] = [await connectSql(settings), settings.name ?? "default"];
  const keyOf = (name: Name): string[] => [catalog, joined(name.slice(0, -1)), name.at(-1)!];
  // The tables are made by the first change, so that reading needs no right to make them.
  const rows = async (text: string, ...values: string[]): Promise<readonly Properties[]> =>
    (await driver.rows(text, ...values).catch(unlessMissing)) ?? [];
  const change: SqlDriver["change"] = (...statement) =>
    driver.change(...statement).catch(async (error: unknown) => {
      if (!hasCode(error, "not-found")) throw error;
      for (const table of DEFINITIONS)
        await driver
          .change(`CREATE TABLE IF NOT EXISTS ${table}`)
          .catch((other: unknown) => hasCode(other, "conflict") || Promise.reject(other));
      return driver.change(...statement);
    });

  async function namespaces(parent: Name): Promise<string[]> {
    const all = await rows(
      "SELECT table_namespace AS name FROM iceberg_tables WHERE catalog_name = ? UNION SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?",
      catalog,
      catalog,
    );
    return all
      .map(({ name }) => String(name).split("."))
      .filter((name) => name.length > parent.length && parent.every((level, at) => name[at] === level))
      .map((name) => name[parent.length]!);
  }

  /** One statement, so that all are set or none. */
  async function insert(namespace: Name, properties: NamespaceProperties, otherwise = ""): Promise<void> {
    const values = Object.entries(properties).map((pair) => [catalog, joined(namespace), ...pair]);
    const slots = values.map(() => "(?, ?, ?, ?)").join();
    await change(
      `INSERT INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) VALUES ${slots} ${otherwise}`,
      ...values.flat(),
    );
  }

  return {
    kind: "a SQL catalog",
    folderSuffix: "",
    namespaces,
    namespace: {
      async get(namespace) {
        const found = await rows(`SELECT property_key, property_value FROM ${PROPERTIES}`, catalog, joined(namespace));
        if (found.length === 0 && !(await namespaces(namespace.slice(0, -1))).includes(namespace.at(-1)!))
          return undefined;
        return Object.fromEntries(
          found.flatMap(({ property_key: key, property_value: value }) =>
            key === EXISTS ? [] : [[key, String(value ?? "")]],
          ),
        );
      },
      create: (namespace, properties) => insert(namespace, { ...properties, [EXISTS]: "true" }),
      async update(namespace, set, unset) {
        await insert(
          namespace,
          { ...set, [EXISTS]: "true" },
          "ON CONFLICT (catalog_name, namespace, property_key) DO UPDATE SET property_value = excluded.property_value",
        );
        for (const key of unset)
          await change(`DELETE FROM ${PROPERTIES} AND property_key = ?`, catalog, joined(namespace), key);
      },
      drop: async (namespace) => void (await change(`DELETE FROM ${PROPERTIES}`, catalog, joined(namespace))),
    },
    async tables(namespace) {
      const found = await rows(`SELECT * FROM iceberg_tables WHERE ${OF_NAMESPACE}`, catalog, joined(namespace));
      return found.filter(isTable).map(({ table_name }) => String(table_name));
    },
    async get(name) {
      const [row] = await rows(`SELECT * FROM iceberg_tables WHERE ${OF_TABLE}`, ...keyOf(name));
      if (row && !isTable(row)) throw unsupported(`${formatName(name)} is a view`);
      return row && { metadataFile: asString(row.metadata_location, "the table's metadata_location") };
    },
    async swap(name, { file }, previous) {
      const changed = await (previous === undefined
        ? change(
            "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location) VALUES (?, ?, ?, ?)",
            ...keyOf(name),
            file,
          )
        : change(
            `UPDATE iceberg_tables SET metadata_location = ?, previous_metadata_location = ? WHERE ${OF_TABLE} AND metadata_location = ?`,
            file,
            previous,
            ...keyOf(name),
            previous,
          ));
      if (changed === 0) throw moved(name);
    },
    async rename(from, to) {
      const text = `UPDATE iceberg_tables SET table_namespace = ?, table_name = ? WHERE ${OF_TABLE}`;
      if ((await change(text, ...keyOf(to).slice(1), ...keyOf(from))) === 0) throw moved(from);
    },
    remove: async (name) => void (await change(`DELETE FROM iceberg_tables WHERE ${OF_TABLE}`, ...keyOf(name))),
  };
}
