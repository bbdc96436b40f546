// AWS Glue's own API. A table's `VersionId` makes the swap atomic.

import type { LakeErrorCode } from "../../base/lake-error.ts";
import { LakeError, unlessMissing, unsupported } from "../../base/lake-error.ts";
import type { Properties } from "../../base/shape.ts";
import { asObjects, asStrings, own } from "../../base/shape.ts";
import type { TableMetadata } from "../../formats/iceberg/metadata.ts";
import { awsRegion, awsSettingsOf } from "../../storage/http/aws-credentials.ts";
import { awsEndpoint, awsHost } from "../../storage/http/aws-profile.ts";
import { parseEndpoint, Settings } from "../../storage/settings.ts";
import { invalidArgument } from "../../table/scan-options.ts";
import { allPages } from "../all-pages.ts";
import { ApiClient } from "../api-client.ts";
import { signingWith } from "../authorizer.ts";
import type { Access, NamespaceProperties, NamespaceStore } from "../backend.ts";
import { notEmpty } from "../error-codes.ts";
import type { CatalogSettings } from "../settings.ts";
import type { Name } from "../table-name.ts";
import {
  currentFields,
  databaseOf,
  databaseProperties,
  hiveType,
  icebergParameters,
  notLakeTable,
  pointerIn,
} from "./hive-tables.ts";
import type { Pointer, PointerStore } from "./pointer-store.ts";
import { moved, updatedProperties } from "./pointer-store.ts";

const CODES: Readonly<Record<string, LakeErrorCode>> = {
  EntityNotFoundException: "not-found",
  AlreadyExistsException: "conflict",
  ConcurrentModificationException: "conflict",
  AccessDeniedException: "unauthorized",
  UnrecognizedClientException: "unauthorized",
  InvalidSignatureException: "unauthorized",
  ExpiredTokenException: "unauthorized",
  InternalServiceException: "commit-unknown",
  OperationTimeoutException: "commit-unknown",
};

const stringsOf = (value: unknown): NamespaceProperties => Object.fromEntries(asStrings(value, "parameters"));

function pointerOf({ Parameters, StorageDescriptor: storage }: Properties): Pointer | undefined {
  return pointerIn(
    stringsOf(Parameters),
    own(storage, "Location") as string | undefined,
    stringsOf(own(own(storage, "SerdeInfo"), "Parameters")),
  );
}

function storageDescriptor(metadata: TableMetadata): Properties {
  const Columns = currentFields(metadata).map(({ name, type, key, nullable, doc }) => ({
    Name: name,
    Type: hiveType(type),
    Comment: doc?.slice(0, 255),
    Parameters: {
      "iceberg.field.id": String(key),
      "iceberg.field.optional": String(nullable),
      "iceberg.field.current": "true",
    },
  }));
  return { Columns, Location: metadata.location };
}

/** What an update must repeat of a table, or lose. */
function tableInput({
  Name,
  Description,
  Owner,
  Retention,
  TableType,
  Parameters,
  StorageDescriptor,
  PartitionKeys,
}: Properties): Properties {
  return { Name, Description, Owner, Retention, TableType, Parameters, StorageDescriptor, PartitionKeys };
}

export async function glueStore(settings: CatalogSettings): Promise<PointerStore> {
  const given = new Settings(settings);
  const aws = awsSettingsOf(given, "glue");
  const region = await awsRegion({ ...aws, region: given.text("glue.region", "client.region") });
  if (!region) throw invalidArgument("a Glue catalog needs a region; set glue.region or AWS_REGION");
  const url = `${parseEndpoint(given.text("glue.endpoint") ?? (await awsEndpoint("glue", aws.profile)) ?? awsHost("glue", region), "glue.endpoint")}/`;
  const client = new ApiClient(
    settings,
    signingWith({ sign: async (request) => ({ request }) }, { ...aws, region }, "glue"),
  );

  const call = (action: string, fields: Properties, { signal }: Access): Promise<Properties> => {
    const headers = { "content-type": "application/x-amz-json-1.1", "x-amz-target": `AWSGlue.${action}` };
    const [body, repeatable] = [{ CatalogId: settings["glue.id"], ...fields }, action.startsWith("Get")];
    return client
      .call("POST", url, { body, headers, signal, repeatable }, (reply) => reply)
      .catch((error: unknown) => {
        const code = error instanceof LakeError && CODES[/\b\w+Exception\b/.exec(error.reason)?.[0] ?? ""];
        if (!code || (code === "commit-unknown" && repeatable)) throw error;
        throw new LakeError(code, error.reason, { file: url });
      });
  };
  const list = (action: string, key: string, fields: Properties, access: Access): Promise<Properties[]> =>
    allPages(async (NextToken) => {
      const reply = await call(action, { ...fields, NextToken }, access);
      return [[...asObjects(reply[key] ?? [], key)], reply.NextToken];
    });
  const inDatabase = (name: Name): Properties => ({ DatabaseName: databaseOf(name.slice(0, -1)) });
  const getTable = async (name: Name, access: Access): Promise<Properties | undefined> =>
    (await call("GetTable", { ...inDatabase(name), Name: name.at(-1) }, access).catch(unlessMissing))?.Table as
      | Properties
      | undefined;
  const remove: PointerStore["remove"] = async (name, access) =>
    void (await call("DeleteTable", { ...inDatabase(name), Name: name.at(-1) }, access));
  const databaseInput = (namespace: Name, { comment, location, ...Parameters }: NamespaceProperties): Properties => ({
    DatabaseInput: { Name: databaseOf(namespace), Description: comment, LocationUri: location, Parameters },
  });
  const getDatabase: NamespaceStore["get"] = async (namespace, access) => {
    const found = (await call("GetDatabase", { Name: databaseOf(namespace) }, access).catch(unlessMissing))?.Database as
      | Properties
      | undefined;
    return found && databaseProperties(found.Description, found.LocationUri, stringsOf(found.Parameters));
  };

  return {
    kind: "a Glue catalog",
    folderSuffix: ".db",
    remove,
    namespace: {
      get: getDatabase,
      create: async (namespace, properties, access) =>
        void (await call("CreateDatabase", databaseInput(namespace, properties), access)),
      async update(namespace, set, unset, access) {
        const properties = updatedProperties((await getDatabase(namespace, access)) ?? {}, set, unset);
        await call("UpdateDatabase", { Name: databaseOf(namespace), ...databaseInput(namespace, properties) }, access);
      },
      async drop(namespace, access) {
        // Glue would drop its tables with it, and it may have some of other kinds.
        if ((await list("GetTables", "TableList", { DatabaseName: databaseOf(namespace) }, access)).length > 0)
          throw notEmpty(namespace);
        await call("DeleteDatabase", { Name: databaseOf(namespace) }, access);
      },
    },
    namespaces: async (parent, access) =>
      parent.length > 0 ? [] : (await list("GetDatabases", "DatabaseList", {}, access)).map(({ Name }) => String(Name)),
    tables: async (namespace, access) =>
      (await list("GetTables", "TableList", { DatabaseName: databaseOf(namespace) }, access))
        .filter(pointerOf)
        .map(({ Name }) => String(Name)),
    async get(name, access) {
      const table = await getTable(name, access);
      return table && (pointerOf(table) ?? Promise.reject(notLakeTable(name)));
    },
    async swap(name, metadata, previous, access) {
      const table =
        previous === undefined ? { Name: name.at(-1), TableType: "EXTERNAL_TABLE" } : await getTable(name, access);
      if (!table || own(table.Parameters, "metadata_location") !== previous) throw moved(name);
      if (previous !== undefined && !table.VersionId)
        throw unsupported("the catalog gives the table no VersionId, so a commit could overwrite another", url);
      const TableInput = {
        ...tableInput(table),
        Parameters: { ...stringsOf(table.Parameters), ...icebergParameters(metadata, previous) },
        StorageDescriptor: { ...(table.StorageDescriptor as Properties), ...storageDescriptor(metadata) },
      };
      const guard = previous && { VersionId: table.VersionId, SkipArchive: given.flag("glue.skip-archive") ?? true };
      await call(guard ? "UpdateTable" : "CreateTable", { ...inDatabase(name), TableInput, ...guard }, access);
    },
    /** Glue cannot rename. A commit that comes between the copy and the removal would be lost, so that is looked for. */
    async rename(from, to, access) {
      const table = await getTable(from, access);
      if (!table) throw moved(from);
      await call("CreateTable", { ...inDatabase(to), TableInput: { ...tableInput(table), Name: to.at(-1) } }, access);
      const isSame = (await getTable(from, access))?.VersionId === table.VersionId;
      await remove(isSame ? from : to, access);
      if (!isSame) throw moved(from);
    },
  };
}
