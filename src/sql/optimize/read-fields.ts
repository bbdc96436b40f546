// A field of a table's struct becomes a column of the scan. The other fields are then not read, and a filter on it prunes.
import { childrenOf, type FieldPath, leafOf, pathName } from "../../base/field.ts";
import { remember } from "../../base/remember.ts";
import { type ColumnRef, type Expr, withArgs } from "../../expr/expression.ts";
import { mapExprs, mapInputs, newColumn, type Plan } from "../plan/plan.ts";

/** The fields that are asked for of one scan. */
interface Wanted {
  readonly paths: Map<number, FieldPath>;
  readonly columns: Map<string, ColumnRef>;
}

export function readFields(root: Plan): Plan {
  const wanted = new Map<Plan, Wanted>();

  /** Also gives the scans whose columns reach the node's output as they were read. */
  const visit = (plan: Plan): { plan: Plan; scans: Wanted[] } => {
    if (plan.kind === "scan")
      return { plan, scans: [remember(wanted, plan, () => ({ paths: new Map(plan.paths), columns: new Map() }))] };
    const inputs = plan.inputs?.map(visit) ?? [];
    const scans = inputs.flatMap((input) => input.scans);
    const change = (expr: Expr): Expr => {
      if (expr.kind !== "call") return expr;
      const outer = withArgs(expr, expr.args.map(change));
      const [struct] = outer.args;
      const scan = outer.op === "field" && struct?.kind === "column" && scans.find(({ paths }) => paths.has(struct.id));
      if (!scan) return outer;
      const parent = scan.paths.get(struct.id)!;
      const path = [...parent, childrenOf(leafOf(parent))[outer.detail as number]!];
      const column = remember(scan.columns, `${struct.id}.${outer.detail}`, () =>
        newColumn(pathName(path), outer.type),
      );
      scan.paths.set(column.id, path);
      return column;
    };
    const rebuilt = mapExprs(
      mapInputs(plan, (_, at) => inputs[at]!.plan),
      change,
    );
    return { plan: rebuilt, scans: plan.kind === "aggregate" || plan.kind === "union" ? [] : scans };
  };

  const extend = (plan: Plan): Plan => {
    if (plan.kind !== "scan") return mapInputs(plan, extend);
    const { paths, columns } = wanted.get(plan)!;
    return { ...plan, paths, columns: [...plan.columns, ...columns.values()] };
  };
  return extend(visit(root).plan);
}
