// JSON for tasks and results, which also hold bigints, bytes, maps and floats that JSON lacks.

import { corrupt, decodeUtf8, encodeUtf8, parseHex, toHex } from "../api/extension.ts";
import { LakeError } from "../api/index.ts";

const TAG = "$";

function tagged(value: unknown): unknown {
  if (typeof value === "bigint") return { [TAG]: "long", value: String(value) };
  if (typeof value === "number" && (!Number.isFinite(value) || Object.is(value, -0)))
    return { [TAG]: "float", value: Object.is(value, -0) ? "-0" : String(value) };
  if (value instanceof Uint8Array) return { [TAG]: "bytes", value: toHex(value) };
  if (value instanceof Uint16Array) return { [TAG]: "shorts", value: [...value] };
  if (value instanceof Int32Array) return { [TAG]: "ints", value: [...value] };
  if (value instanceof Map) return { [TAG]: "map", value: [...value] };
  const isPlain =
    typeof value !== "object"
      ? typeof value !== "function"
      : value === null || Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
  // JSON would silently drop or flatten it.
  if (!isPlain) throw new LakeError("internal", "a task holds something that cannot be sent to another machine");
  return value;
}

function untagged(json: unknown): unknown {
  if (typeof json !== "object" || json === null || !(TAG in json)) return json;
  const { [TAG]: tag, value } = json as { [TAG]: string; value: never };
  if (tag === "long") return BigInt(value);
  if (tag === "float") return Number(value);
  if (tag === "bytes") return parseHex(value);
  if (tag === "shorts") return Uint16Array.from(value);
  if (tag === "ints") return Int32Array.from(value);
  if (tag === "map") return new Map(value);
  throw corrupt(`a value has the unknown tag ${tag}`);
}

export function encodePlain(data: unknown): Uint8Array {
  return encodeUtf8(JSON.stringify(data, (_, value) => tagged(value)));
}

export function decodePlain(bytes: Uint8Array): unknown {
  return JSON.parse(decodeUtf8(bytes), (_, value) => untagged(value));
}
