import { ID, parquet, withIds } from "./parquet.js";

export const logName = (version, suffix = "json") => `_delta_log/${String(version).padStart(20, "0")}.${suffix}`;
export const lines = (actions) => actions.map((action) => JSON.stringify(action)).join("\n");

export const deltaField = (name, type, metadata = {}) => ({ name, type, nullable: true, metadata });
export const deltaStruct = (...fields) => ({ type: "struct", fields });
export const mapped = (id, name, type) =>
  deltaField(name, type, { "delta.columnMapping.id": id, "delta.columnMapping.physicalName": `col-${id}` });

export function protocol(...readerFeatures) {
  return { protocol: { minReaderVersion: 3, minWriterVersion: 7, readerFeatures, writerFeatures: readerFeatures } };
}

export function metaData(fields, { partitionColumns = [], ...configuration } = {}) {
  return {
    metaData: { id: "table", schemaString: JSON.stringify(deltaStruct(...fields)), partitionColumns, configuration },
  };
}

export class DeltaTable {
  files = new Map();
  version = -1;

  constructor(fields = [deltaField("id", "integer")], options = {}) {
    this.commit(
      protocol("columnMapping", "deletionVectors", "v2Checkpoint", "typeWidening"),
      metaData(fields, options),
    );
  }

  /** Writes a data file and returns its `add` action. */
  data(fields, rows, { name = `part-${this.files.size}.parquet`, stats, layout, ...add } = {}) {
    this.files.set(name, parquet(fields, rows, layout));
    const path = name.split("/").map(encodeURIComponent).join("/");
    return {
      add: {
        path,
        size: this.files.get(name).length,
        partitionValues: {},
        stats: stats && JSON.stringify({ numRecords: rows.length, ...stats }),
        ...add,
      },
    };
  }

  ids(ids, options) {
    return this.data([ID], withIds(ids), options);
  }

  commit(...actions) {
    this.files.set(logName(++this.version), lines(actions));
    return this;
  }
}

export const remove = ({ add }) => ({ remove: { path: add.path, deletionVector: add.deletionVector } });
