import { byName, type FunctionRow } from "./function-row.ts";
import { generalFunctions } from "./general.ts";
import { nestedFunctions } from "./nested.ts";
import { numberFunctions } from "./numbers.ts";
import { textFunctions } from "./text.ts";
import { timeFunctions } from "./times.ts";

/** By their heading in the manual. They are made on first use, so that a plain filter pays nothing for them. */
export const SCALAR_FUNCTIONS: Readonly<Record<string, () => FunctionRow[]>> = {
  "Any type": generalFunctions,
  Numbers: numberFunctions,
  Text: textFunctions,
  "Dates and times": timeFunctions,
  "Lists, maps and JSON": nestedFunctions,
};

let named: Map<string, FunctionRow> | undefined;

export function scalarFunctions(): ReadonlyMap<string, FunctionRow> {
  named ??= byName(Object.values(SCALAR_FUNCTIONS).flatMap((rows) => rows()));
  return named;
}
