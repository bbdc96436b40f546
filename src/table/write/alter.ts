import { MIRROR_PREFIX, otherFormat, SYNC_TO } from "../mirror/mirror-properties.ts";
import { invalidArgument } from "../scan-options.ts";
import { alterFields } from "./alter-fields.ts";
import {
  type Alteration,
  type ColumnAlteration,
  checkAlteration,
  isColumnAlteration,
  type TableAlteration,
} from "./alteration.ts";
import { truncate } from "./delete.ts";
import { transact, type WriteTarget } from "./transaction.ts";
import { checkWriteOptions, type WriteOptions, type WriteResult } from "./write-options.ts";

export function alter(
  target: WriteTarget,
  given: Alteration | readonly Alteration[],
  options: WriteOptions,
): Promise<WriteResult> {
  const all = [given].flat();
  checkWriteOptions(options, []);
  all.forEach(checkAlteration);
  const states = new Set([options, ...all].flatMap((one) => ("ifState" in one ? (one.ifState?.toString() ?? []) : [])));
  if (states.size > 1) throw invalidArgument(`the table cannot be at both ${[...states].join(" and ")}`);
  const guarded = { ...options, ifState: [...states][0] };
  const changes = all.filter((one) => !("ifState" in one) && !("truncate" in one && !one.truncate));
  if (!changes.some((one) => "truncate" in one))
    return alterMetadata(target, changes as (ColumnAlteration | TableAlteration)[], guarded);
  if (changes.length > 1) throw invalidArgument("truncate must be the only alteration");
  return truncate(target, guarded);
}

function checkOwnProperty(alteration: TableAlteration, format: string): void {
  const { setProperty, unsetProperty = "", to } = alteration as Partial<Record<string, string>>;
  if ((setProperty ?? unsetProperty).startsWith(MIRROR_PREFIX))
    throw invalidArgument(`the properties under ${MIRROR_PREFIX} are kept by sync`);
  if (setProperty === SYNC_TO && to !== otherFormat(format))
    throw invalidArgument(`${SYNC_TO} of this table can only be ${otherFormat(format)}`);
}

function alterMetadata(
  target: WriteTarget,
  alterations: readonly (ColumnAlteration | TableAlteration)[],
  options: WriteOptions,
): Promise<WriteResult> {
  return transact(target, "alter", options, (transaction) =>
    transaction.commit((base) => {
      let writer = base;
      const reversals: (Alteration | undefined)[] = [];
      for (const alteration of alterations) {
        if (isColumnAlteration(alteration)) {
          const { fields, undo } = alterFields(writer.snapshot.scope.fields, alteration, writer.types);
          writer = writer.withFields(fields);
          reversals.unshift(undo);
        } else {
          checkOwnProperty(alteration, writer.snapshot.format);
          const altered = writer.alter(alteration);
          writer = altered.writer;
          reversals.unshift(altered.undo);
        }
      }
      return { writer, undo: reversals.every((undo) => undo !== undefined) ? reversals : undefined };
    }),
  );
}
