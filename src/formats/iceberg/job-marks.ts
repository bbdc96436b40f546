// Where an Iceberg table keeps the marks of `txn` and `once`. The snapshot that sets one has it in its summary, so it
// follows branches and rollbacks, whichever engine makes those. A table property keeps it once that snapshot has expired.
import { corrupt } from "../../base/lake-error.ts";
import { asStrings } from "../../base/shape.ts";
import { NO_MARK } from "../../table/write/change.ts";
import { ancestryOf } from "./history.ts";
import type { SnapshotEntry, TableMetadata } from "./metadata.ts";

const MARK = "lakekit.txn/";
/** In a summary: the value that the snapshot replaced. */
const BEFORE = "lakekit.txn-before/";

type Marks = Map<string, bigint>;

const prefixOf = (branch: string): string => `${MARK}${encodeURIComponent(branch)}/`;

function marksIn(texts: ReadonlyMap<string, string>, prefix: string): [string, bigint][] {
  return [...texts]
    .filter(([key]) => key.startsWith(prefix))
    .map(([key, text]) => {
      if (!/^-?\d{1,19}$/.test(text)) throw corrupt(`${key} must be a whole number`);
      return [key.slice(prefix.length), BigInt(text)];
    });
}

const inSummary = ({ summary }: SnapshotEntry, prefix: string): [string, bigint][] =>
  marksIn(asStrings(summary, "a snapshot's summary"), prefix);

function inAncestry(metadata: TableMetadata, head: bigint | undefined): [string, bigint][] {
  return [...ancestryOf(metadata, head)].reverse().flatMap((snapshot) => inSummary(snapshot, MARK));
}

/** A branch that has set no mark of its own has main's. */
export function jobMarksOf(metadata: TableMetadata, branch: string, head: bigint | undefined): Marks {
  const stored = ["main", branch].flatMap((name) => marksIn(metadata.properties, prefixOf(name)));
  return new Map([...new Map([...stored, ...inAncestry(metadata, head)])].filter(([, mark]) => mark !== NO_MARK));
}

export function markSummary(marks: ReadonlyMap<string, bigint>, before: Marks): Record<string, string> {
  return Object.fromEntries(
    [...marks].flatMap(([name, mark]) => [
      [MARK + name, String(mark)],
      [BEFORE + name, String(before.get(name) ?? NO_MARK)],
    ]),
  );
}

export function markProperties(branch: string, marks: Iterable<readonly [string, bigint]>): Record<string, string> {
  return Object.fromEntries(Array.from(marks, ([name, mark]) => [prefixOf(branch) + name, String(mark)]));
}

export function markPropertiesOf({ properties }: TableMetadata, branch: string): string[] {
  return [...properties.keys()].filter((key) => key.startsWith(prefixOf(branch)));
}

/** The marks that change when a branch is moved from one snapshot to another, as far as the history still tells. */
export function marksAfterMove(metadata: TableMetadata, from: bigint | undefined, to: bigint): Marks {
  const kept = ancestryOf(metadata, to);
  const undone = [...ancestryOf(metadata, from)].filter((snapshot) => !kept.has(snapshot));
  return new Map([...undone.flatMap((snapshot) => inSummary(snapshot, BEFORE)), ...inAncestry(metadata, to)]);
}

/** Every value of a mark that some state of the table has, or can be rolled back to. */
export function valuesOfMark({ properties, snapshots }: TableMetadata, name: string): bigint[] {
  const summarised = [...snapshots.values()].flatMap((snapshot) =>
    [MARK, BEFORE].flatMap((prefix) => inSummary(snapshot, prefix)),
  );
  const stored = marksIn(properties, MARK).map(([key, mark]) => [key.slice(key.indexOf("/") + 1), mark] as const);
  return [...summarised, ...stored].flatMap(([key, mark]) => (key === name ? [mark] : []));
}
