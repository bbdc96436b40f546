// An expression as a person would write it, for EXPLAIN.
import { decodeUtf8 } from "../../base/bytes.ts";
import { isNested, type NestedType, typeName } from "../../base/data-type.ts";
import { pathName } from "../../base/field.ts";
import { formatScalar } from "../../base/scalar-text.ts";
import type { Direction } from "../../columns/sort-order.ts";
import { SYMBOLS } from "../../engine/evaluate/numbers.ts";
import { type Call, type Constant, constant, type Expr, type InValues, type Lambda } from "../../expr/expression.ts";
import { ANY_TEXT } from "../../expr/filter.ts";
import { isNumber } from "../../expr/types.ts";

/** By the outcomes that a comparison accepts. */
const COMPARISONS = ["never", "<", "=", "<=", ">", "<>", ">=", "always"];
const [SHOWN_VALUES, SHOWN_CHARACTERS] = [5, 60];

function inQuotes(text: string): string {
  return `'${text.slice(0, SHOWN_CHARACTERS).replaceAll("'", "''")}${text.length > SHOWN_CHARACTERS ? "…" : ""}'`;
}

function describeConstant({ type, value }: Constant): string {
  if (value === null || isNested(type)) return value === null ? "NULL" : `a ${typeName(type)}`;
  return isNumber(type) || type.kind === "boolean" ? formatScalar(value, type) : inQuotes(formatScalar(value, type));
}

export function describeDirection({ descending, nullsFirst }: Direction): string {
  return `${descending ? " DESC" : ""}${nullsFirst ? " NULLS FIRST" : ""}`;
}

function describeCall({ op, args, detail, type }: Call): string {
  const parts = args.map(describeExpression);
  const inner = args.map((arg, at) =>
    arg.kind === "call" && ["and", "or", "compare", "same", "arithmetic"].includes(arg.op) && arg.op !== "compare"
      ? `(${parts[at]})`
      : parts[at]!,
  );
  switch (op) {
    case "and":
    case "or":
      return inner.join(` ${op.toUpperCase()} `);
    case "not":
      return `NOT (${parts[0]})`;
    case "isNull":
      return `${inner[0]} IS NULL`;
    case "compare":
    case "arithmetic":
      return inner.join(` ${(op === "compare" ? COMPARISONS : SYMBOLS)[detail as number]} `);
    case "same":
      return inner.join(" IS NOT DISTINCT FROM ");
    case "in": {
      const { values } = detail as InValues;
      const shown = values.slice(0, SHOWN_VALUES).map((value) => describeConstant(constant(args[0]!.type, value)));
      return `${inner[0]} IN (${shown.join(", ")}${values.length > SHOWN_VALUES ? ` and ${values.length - SHOWN_VALUES} more` : ""})`;
    }
    case "like": {
      const bytes = (detail as number[]).map((token) =>
        token < ANY_TEXT ? token : (token === ANY_TEXT ? "%" : "_").charCodeAt(0),
      );
      return `${inner[0]} LIKE ${inQuotes(decodeUtf8(Uint8Array.from(bytes)))}`;
    }
    case "case":
      return `CASE ${parts.map((part, at) => `${at === parts.length - 1 ? "ELSE" : at % 2 ? "THEN" : "WHEN"} ${part}`).join(" ")} END`;
    case "cast":
    case "parse":
    case "format":
      return `${inner[0]}::${typeName(type)}`;
    case "relabel":
      return parts[0]!;
    case "field":
      return `${inner[0]}.${pathName([(args[0]!.type as NestedType).children[detail as number]!])}`;
    case "sortKey":
      return `key(${parts.map((part, at) => part + describeDirection((detail as Direction[])[at]!)).join(", ")})`;
    default: {
      const name =
        (detail as Lambda | undefined)?.name ??
        (op === "math" || op === "changeCase" ? detail : op.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`));
      return /^\w/.test(name as string) ? `${name}(${parts.join(", ")})` : `(${inner.join(` ${name} `)})`;
    }
  }
}

export function describeExpression(expr: Expr): string {
  return expr.kind === "column" ? expr.name : expr.kind === "constant" ? describeConstant(expr) : describeCall(expr);
}
