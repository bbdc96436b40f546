// The connector's state table has a row for each topic and partition, and does not say which connector wrote it or into
// which table. To go on from another's row would skip records.
import { partitionKey } from "../model/record.ts";
import { type AssignedPartition, unsafeToResume } from "../model/target.ts";
import { type Claim, CONNECTOR_VERSION, resumeAt } from "./claim.ts";
import { quoteTable, type Server } from "./server.ts";

/** `undefined` if the topic's table is not known before a record is seen. */
async function rowsFor(server: Server, topic: string): Promise<number | undefined> {
  const routed = server.context.routeOf(topic);
  if (routed === undefined) return undefined;
  const name = server.settings.route(routed);
  if (!(await server.engineOf(name))) return 0;
  const [row] = await server.rows<{ rows: string }>(`SELECT toString(count()) AS rows FROM ${quoteTable(name)}`);
  return Number(row!.rows);
}

/**
 * The partitions whose connector's row cannot be this sink's, since the table is empty. A row that would skip records is
 * believed only if this sink's group has read the partition and the table has rows enough. Else the sink stops.
 */
export async function foreignRows(
  server: Server,
  partitions: readonly AssignedPartition[],
  claims: readonly (Claim | undefined)[],
): Promise<AssignedPartition[]> {
  const rows = partitions.flatMap((partition, at) => {
    const claim = claims[at];
    return claim?.version === CONNECTOR_VERSION ? { partition, claim, start: resumeAt(claim)! } : [];
  });
  const foreign: AssignedPartition[] = [];
  for (const topic of new Set(rows.map(({ partition }) => partition.topic))) {
    const own = rows.filter(({ partition }) => partition.topic === topic);
    const skipping = own.filter(({ partition, start }) => start > (partition.groupOffset ?? partition.logStart));
    const stored = skipping.length > 0 ? await rowsFor(server, topic) : undefined;
    if (stored === 0) {
      foreign.push(...skipping.map(({ partition }) => partition));
      continue;
    }
    const passed = own.reduce((sum, { partition, start }) => sum + Math.max(0, start - partition.logStart), 0);
    const unsure = skipping.filter(({ partition }) => partition.groupOffset === undefined || (stored ?? 0) < passed);
    if (unsure.length === 0) continue;
    const places = unsure.map(({ partition, start }) => `${partitionKey(partition)}=${start}`).join(",");
    throw unsafeToResume(
      `${server.settings.state.connectorTable} says that records are stored up to ${places}, but that may be the state of another connector`,
    );
  }
  return foreign;
}
