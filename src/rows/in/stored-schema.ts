// The Arrow schema that PyArrow and others leave in a Parquet footer, read without loading apache-arrow.
import { frameOf } from "./check-ipc.ts";
import { IpcMetadata } from "./ipc-metadata.ts";

/** Arrow's number for the type, and for its unit where none is written. */
const [DURATION, MILLISECONDS] = [18, 1];

/** What a field can tell that Parquet's own types do not. */
export interface StoredField {
  readonly name: string;
  readonly extension: string | undefined;
  readonly durationUnit: number | undefined;
  readonly children: readonly StoredField[];
}

function fieldAt(metadata: IpcMetadata, field: number): StoredField {
  const duration = metadata.integer(field, 2, 1) === DURATION ? metadata.table(field, 3) : undefined;
  const extension = metadata.list(field, 6).find((pair) => metadata.text(pair, 0) === "ARROW:extension:name");
  return {
    name: metadata.text(field, 0),
    extension: extension === undefined ? undefined : metadata.text(extension, 1),
    durationUnit: duration === undefined ? undefined : metadata.integer(duration, 0, 2, MILLISECONDS),
    children: metadata.list(field, 5).map((child) => fieldAt(metadata, child)),
  };
}

/** The schema is optional, so a damaged one has no fields. */
export function storedSchema(base64: string | undefined): StoredField[] {
  if (!base64) return [];
  try {
    const message = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    const frame = frameOf(message);
    const metadata = new IpcMetadata(message.subarray(frame?.start, frame?.end), "message");
    const schema = metadata.table(metadata.root, 2);
    if (schema === undefined) return [];
    metadata.check(schema, "schema");
    return metadata.list(schema, 1).map((field) => fieldAt(metadata, field));
  } catch {
    return [];
  }
}
