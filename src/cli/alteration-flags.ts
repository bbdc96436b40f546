// Alterations as options and back. They apply in the order in which they are given.

import type { Command } from "commander";
import type { Alteration } from "../api/index.ts";
import { UsageError } from "./messages.ts";

interface AlterationFlag {
  readonly flag: string;
  readonly argument: string;
  readonly description: string;
  /** The alteration's key, and the one that takes what follows `=`. */
  readonly keys: readonly [string, string?];
}

const FLAGS: readonly AlterationFlag[] = (
  [
    ["add-column", "definition", 'such as "note string" or "address.zip int default 0"', ["addColumn"]],
    ["rename-column", "old=new", "such as address.zip=postcode", ["renameColumn", "to"]],
    ["drop-column", "column", "its values stay in the files until they are rewritten", ["dropColumn"]],
    ["move-column", "column[=after]", "behind another column, or to the front", ["moveColumn", "after"]],
    ["widen-column", "column=type", "such as id=long", ["widenColumn", "to"]],
    ["make-optional", "column", "allow nulls", ["makeOptional"]],
    ["partition-by", "terms", 'for new files, such as "day(ts), bucket(16, id)", or ""', ["partitionBy"]],
    ["sort-by", "terms", 'the order in new files, such as "country, total DESC", or ""', ["sortBy"]],
    ["set-property", "name=value", "a table property", ["setProperty", "to"]],
    ["unset-property", "name", "back to its default", ["unsetProperty"]],
    ["format-version", "n", "upgrade an Iceberg table", ["formatVersion"]],
    ["create-branch", "name[=at]", "at the current state, or at a snapshot or ref", ["createBranch", "at"]],
    ["create-tag", "name[=at]", "likewise", ["createTag", "at"]],
    ["drop-ref", "name", "a branch or tag", ["dropRef"]],
    ["fast-forward", "branch", "publish it, unless the table has moved on since it was made", ["fastForward"]],
    ["rollback", "state", "make an earlier snapshot, version or tag the current state", ["rollback"]],
  ] as const
).map(([flag, argument, description, keys]) => ({ flag, argument, description, keys }));

function parseAlteration({ flag, argument, keys: [key, second] }: AlterationFlag, text: string): Alteration {
  if (key === "formatVersion") return { formatVersion: Number(text) };
  // A column's name may hold = between double quotes.
  const [, first = text, rest] = (second && /^((?:"[^"]*"|[^"=])*)=(.*)$/s.exec(text)) || [];
  if (second === "to" && rest === undefined) throw new UsageError(`write --${flag} as ${argument}`);
  if (key === "renameColumn") {
    const quoted = /^"((?:[^"]|"")*)"$/s.exec(rest!.trim())?.[1];
    return { renameColumn: first.trim(), to: quoted?.replaceAll('""', '"') ?? rest!.trim() };
  }
  return {
    [key]: second ? first.trim() : first,
    ...(second && rest !== undefined && { [second]: rest }),
  } as Alteration;
}

/** The alterations fill the array as the command line is parsed. */
export function withAlterations(command: Command, alterations: Alteration[]): Command {
  for (const row of FLAGS)
    command.option(`--${row.flag} <${row.argument}>`, row.description, (text: string) =>
      alterations.push(parseAlteration(row, text)),
    );
  return command.option("--truncate", "remove every row", () => alterations.push({ truncate: true }));
}

export function alterationArguments(alteration: Alteration): string[] {
  if ("truncate" in alteration) return ["--truncate"];
  if ("ifState" in alteration) return ["--if-state", String(alteration.ifState)];
  if ("renameColumn" in alteration)
    return ["--rename-column", `${alteration.renameColumn}="${alteration.to.replaceAll('"', '""')}"`];
  const { flag, keys } = FLAGS.find(({ keys: [key] }) => key in alteration)!;
  const values = keys.map((key) => (alteration as Record<string, unknown>)[key!]);
  return [`--${flag}`, values.filter((value) => value !== undefined).join("=")];
}
