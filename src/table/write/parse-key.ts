import { isNested, typeName } from "../../base/data-type.ts";
import { type Field, type FieldPath, isSingular, leafOf, pathName } from "../../base/field.ts";
import { resolveColumn } from "../../expr/resolve-column.ts";
import { Tokens } from "../../expr/tokens.ts";
import { invalidArgument } from "../scan-options.ts";

export function parseKey(key: string | readonly string[], fields: readonly Field[]): FieldPath[] {
  const paths = [key].flat().flatMap((item) => {
    if (typeof item !== "string") throw invalidArgument("the key is a column's name, or an array of them");
    const exact = fields.find(({ name }) => name === item);
    if (exact) return [[exact]];
    const tokens = new Tokens([item], "key");
    const found = tokens.list(() => resolveColumn(tokens.path(), { fields, hidden: [] }, tokens));
    tokens.expectEnd('a comma; put a name with spaces in "double quotes"');
    return found;
  });
  if (paths.length === 0) throw invalidArgument("the key needs a column");
  for (const path of paths) {
    const { type } = leafOf(path);
    if (!isSingular(path) || isNested(type) || ["float", "null", "geometry"].includes(type.kind))
      throw invalidArgument(
        `${pathName(path)} cannot be a key: ${isSingular(path) ? `it is of type ${typeName(type)}` : "it is inside a list or map"}`,
      );
  }
  return paths;
}
