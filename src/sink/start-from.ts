// The places that `--start-from` takes.
import { invalidArgument, parseTimestamp } from "../api/extension.ts";
import { type Position, partitionKey } from "./model/record.ts";
import type { Source } from "./model/source.ts";
import type { AssignedPartition } from "./model/target.ts";

type Start = AssignedPartition & Position;

const NAMED = new Map<string, "logStart" | "readableEnd" | "groupOffset">([
  ["earliest", "logStart"],
  ["latest", "readableEnd"],
  ["group", "groupOffset"],
]);
const LISTED = /^\s*([^:\s]+:\d+)=(\d{1,15})\s*$/;

function startAt(partition: AssignedPartition, offset: number | undefined): Start {
  const { logStart, logEnd } = partition;
  if (offset !== undefined && offset >= logStart && offset <= logEnd) return { ...partition, offset };
  const wanted = offset ?? "the group's offset, which is not set";
  throw invalidArgument(
    `${partitionKey(partition)} runs from offset ${logStart} to ${logEnd}, so it cannot start from ${wanted}`,
  );
}

function listedStarts(list: string, partitions: readonly AssignedPartition[]): Start[] {
  const starts = new Map<string, Start>();
  for (const item of list.split(",")) {
    const [, key, offset] = LISTED.exec(item) ?? [];
    if (!key)
      throw invalidArgument(
        "the place to start from is earliest, latest, group, a time, or a list like orders:0=120,orders:1=80",
      );
    const partition = partitions.find((other) => partitionKey(other) === key);
    if (!partition) throw invalidArgument(`the sink does not read ${key}`);
    starts.set(key, startAt(partition, Number(offset)));
  }
  return [...starts.values()];
}

export async function positionsAt(
  place: string,
  partitions: readonly AssignedPartition[],
  source: Source,
): Promise<Start[]> {
  const named = NAMED.get(place);
  if (named) return partitions.map((partition) => startAt(partition, partition[named]));
  const nanos = parseTimestamp(place);
  if (nanos === undefined) return listedStarts(place, partitions);
  const found = await source.offsetsAt(partitions, Math.max(0, Number(nanos / 1_000_000n)));
  return partitions.map((partition) => {
    const offset = found.get(partitionKey(partition))!;
    return startAt(partition, offset < 0 ? partition.logEnd : offset);
  });
}
