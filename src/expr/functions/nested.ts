// Structs, lists, maps, variants and JSON text.

import { BOOLEAN, INT, isInterval, isVariant, LONG, type NestedType, STRING, typeName } from "../../base/data-type.ts";
import { findByName, listOf } from "../../base/field.ts";
import { plus } from "../arithmetic.ts";
import { cast, coerce, fieldOf, mapItems, textOf, typeOfAll, unify, withoutIntervals } from "../coerce.ts";
import { comparable, compare, sortKey } from "../comparison.ts";
import {
  BindError,
  call,
  connect,
  type Expr,
  isNull,
  type Lambda,
  long,
  macro,
  not,
  parameter,
  TRUE,
  text,
  when,
} from "../expression.ts";
import { GREATER, LESS } from "../filter.ts";
import { suggestion } from "../suggest.ts";
import { type FunctionRow, knownText } from "./function-row.ts";

const elementOf = ({ type }: Expr): Expr => parameter((type as NestedType).children[0]!.type);
const mapPart = (map: Expr, part: number): Expr => mapItems(map, (entry) => fieldOf(entry, part));

export function listValue(items: readonly Expr[]): Expr {
  return call("pack", listOf(typeOfAll(items)), unify(items));
}

export function element(list: Expr, index: Expr): Expr {
  return call("element", elementOf(list).type, [list, index]);
}

/** From 1, or null. */
function positionIn(list: Expr, value: Expr): Expr {
  const type = typeOfAll([elementOf(list), value]);
  const items = cast(list, listOf(type));
  return call("findItem", INT, [isInterval(type) ? mapItems(items, comparable) : items, comparable(cast(value, type))]);
}

function contains(list: Expr, value: Expr): Expr {
  return when(not(connect("or", [isNull(list), isNull(value)])), not(isNull(positionIn(list, value))));
}

/** `value = ANY(list)`, which is unknown where no item matches and one is null. */
export function isAnyOf(value: Expr, given: Expr): Expr {
  if (given.type.kind !== "list") throw new BindError(`ANY takes a list or a subquery, not a ${typeName(given.type)}`);
  return macro("any", [value, given], (item, list) => {
    const hasNull = contains(mapItems(list, isNull), TRUE);
    const isEmpty = isNull(element(mapItems(list, isNull), long(1)));
    return connect("and", [
      connect("or", [isNull(list), not(isEmpty)]),
      connect("or", [contains(list, item), when(not(hasNull), hasNull)]),
    ]);
  });
}

/** `key` gives the bytes by which an item is sorted. */
export function sortItems(list: Expr, key: (item: Expr) => Expr): Expr {
  return call("sortItems", list.type, [list], { name: "list_sort", body: key(elementOf(list)) } satisfies Lambda);
}

/** `step` is a key, an index from 0, or a path that starts with `$`. */
export function jsonPath(json: Expr, step: Expr, gives: "json" | "text"): Expr {
  const source = isVariant(json.type) ? call("toJson", STRING, [json]) : coerce(json, STRING);
  return call(
    "jsonPath",
    STRING,
    [source, step.type.kind === "integer" ? cast(step, LONG) : coerce(step, STRING)],
    gives,
  );
}

function isInVariant(value: Expr): boolean {
  return (
    isVariant(value.type) ||
    (value.kind === "call" && ["jsonPath", "toJson"].includes(value.op) && isInVariant(value.args[0]!))
  );
}

/** Brackets count a variant's items from 1, as they do a list's, and JSON's count from 0. */
function jsonStep(value: Expr, key: Expr): Expr {
  if (key.type.kind !== "integer" || !isInVariant(value)) return key;
  const index = cast(key, LONG);
  return when(compare(GREATER, index, long(0)), plus(index, -1), when(compare(LESS, index, long(0)), index));
}

/** `value.name`, `value['name']` or `value[index]`. */
export function member(value: Expr, key: Expr): Expr {
  const { type } = value;
  const name = textOf(key);
  // A step into a variant gives text, so that it compares as one expects. A further step must see the JSON instead.
  if (value.kind === "call" && value.op === "jsonPath")
    return jsonPath(call("jsonPath", STRING, value.args, "json"), jsonStep(value, key), "text");
  if (isVariant(type)) return jsonPath(value, jsonStep(value, key), "text");
  if (type.kind === "map")
    return macro("element", [value, key], (map, sought) =>
      element(mapPart(map, 1), positionIn(mapPart(map, 0), sought)),
    );
  if (type.kind === "list" && name === undefined) return element(value, coerce(key, LONG));
  if (type.kind === "list")
    throw new BindError("a name cannot look inside a list; give an index in brackets, or use UNNEST");
  if (type.kind !== "struct" || isInterval(type) || name === undefined)
    throw new BindError(`a ${typeName(type)} has no ${name === undefined ? "items" : "fields"}`);
  const [found, other] = findByName(type.children, name);
  if (other) throw new BindError(`the field ${name} is ambiguous`);
  if (!found)
    throw new BindError(
      `unknown field ${name} of ${typeName(type)}${suggestion(
        name,
        type.children.map((child) => child.name),
      )}`,
    );
  const part = fieldOf(value, type.children.indexOf(found));
  // A field has its type, even if it was written as a literal.
  return part.kind === "constant" ? { ...part, literal: undefined } : part;
}

const inJson =
  (gives: string, type = STRING): FunctionRow["bind"] =>
  ([json, path = text("$")]) =>
    call("jsonPath", type, [json!, path], gives);

export const nestedFunctions = (): FunctionRow[] => [
  {
    names: "list_value",
    takes: "value?...",
    gives: "A list of them. Also `[1, 2]` and `ARRAY[1, 2]`",
    bind: listValue,
  },
  {
    names: "list_extract array_extract element_at",
    takes: "value, key value",
    gives: "The same as `value[key]`",
    bind: ([value, key]) => member(value!, key!),
  },
  {
    names: "list_contains array_contains",
    takes: "list, value",
    gives: "Whether the value is an item",
    bind: (args) => macro("list_contains", args, contains),
  },
  {
    names: "list_position array_position",
    takes: "list, value",
    gives: "Where it first is one, from 1, or null",
    bind: ([list, value]) => positionIn(list!, value!),
  },
  {
    names: "list_sort array_sort",
    takes: "list, order text?",
    gives: "Sorted, downwards with `'DESC'`, with nulls last",
    bind: ([list, order]) =>
      sortItems(list!, (value) =>
        sortKey([
          {
            value,
            descending: order !== undefined && knownText(order, "the order").toUpperCase() === "DESC",
            nullsFirst: false,
          },
        ]),
      ),
  },
  {
    names: "array_to_string",
    takes: "list, separator text",
    gives: "Its items as one text, without the nulls",
    bind: ([list, separator]) => call("joinItems", STRING, [cast(list!, listOf(STRING)), separator!], "null"),
  },
  { names: "map_keys", takes: "map", gives: "A list of its keys", bind: ([map]) => mapPart(map!, 0) },
  { names: "map_values", takes: "map", gives: "A list of its values", bind: ([map]) => mapPart(map!, 1) },
  {
    names: "map_entries",
    takes: "map",
    gives: "A list of structs of `key` and `value`",
    bind: ([map]) => mapItems(map!, (entry) => entry),
  },
  {
    names: "map_contains",
    takes: "map, key value",
    gives: "Whether it has the key",
    bind: (args) => macro("map_contains", args, (map, key) => contains(mapPart(map, 0), key)),
  },
  {
    names: "json_extract",
    takes: "json, path text",
    gives: "The JSON at a path such as `$.items[0].sku`, as `->` gives it",
    bind: inJson("json"),
  },
  {
    names: "json_extract_string",
    takes: "json, path text",
    gives: "The same as plain text, as `->>` gives it. JSON's null is null",
    bind: inJson("text"),
  },
  {
    names: "json_array_length",
    takes: "json, path text?",
    gives: "The items of an array, or 0 for anything else",
    bind: inJson("length", LONG),
  },
  { names: "json_valid", takes: "json", gives: "Whether the text is JSON", bind: inJson("valid", BOOLEAN) },
  {
    names: "to_json",
    takes: "value",
    gives: "As JSON text",
    bind: ([value]) => call("toJson", STRING, [withoutIntervals(value!)]),
  },
];
