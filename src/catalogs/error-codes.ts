import { LakeError } from "../base/lake-error.ts";
import { formatName, type Name } from "./table-name.ts";

export function taken(name: Name, cause?: unknown): LakeError {
  return new LakeError("already-exists", `the catalog already has ${formatName(name)}`, { cause });
}

export function replaced(name: Name): LakeError {
  return new LakeError("not-a-table", `another table has taken the place of ${formatName(name)}; open it again`);
}

export function noNamespace(namespace: Name): LakeError {
  return new LakeError("not-found", `the catalog has no namespace ${formatName(namespace)}`);
}

export function notEmpty(namespace: Name): LakeError {
  return new LakeError("invalid-input", `the namespace ${formatName(namespace)} is not empty, so it is not dropped`);
}
