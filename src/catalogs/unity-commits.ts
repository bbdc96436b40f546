// The commits of a catalog-managed table that Unity Catalog has accepted, and may not have published.
import { corrupt, hasCode } from "../base/lake-error.ts";
import { asInteger, asObjects, asString, own, type Properties } from "../base/shape.ts";
import type { RatifiedCommits } from "../formats/delta/open-delta.ts";
import { allPages } from "./all-pages.ts";
import type { ApiClient } from "./api-client.ts";
import { replaced } from "./error-codes.ts";
import { type Name, pathSegment } from "./table-name.ts";

const STAGED_COMMIT = /^(\d{20})\.[\w-]+\.json$/;

interface ManagedTable {
  readonly name: Name;
  readonly id: string;
  readonly location: string;
}

/** The two routes differ in the `dash` between the words of a key. */
function parseCommits(reply: Properties, dash: "-" | "_"): RatifiedCommits {
  // A table that has had no commit through the catalog is at version 0.
  const latest = Math.max(0, asInteger(reply[`latest${dash}table${dash}version`], "the latest table version"));
  const staged = asObjects(reply.commits ?? [], "commits").map((commit) => {
    const version = asInteger(commit.version, "a commit's version");
    const file = asString(commit[`file${dash}name`], "a commit's file name");
    if (Number(STAGED_COMMIT.exec(file)?.[1]) !== version || version > latest)
      throw corrupt(`${file} cannot be the commit of version ${version} of ${latest}`);
    return [version, file] as const;
  });
  return { latest, staged: new Map(staged) };
}

/** The route of older servers, which gives a few commits at a time. */
async function previewCommits(
  client: ApiClient,
  url: string,
  { id, location }: ManagedTable,
  signal?: AbortSignal,
): Promise<RatifiedCommits> {
  const pages = await allPages((start = "0") => {
    const body = { table_id: id, table_uri: location, start_version: Number(start) };
    return client.call("GET", url, { body, signal }, (reply): [RatifiedCommits[], unknown] => {
      const page = parseCommits(reply, "_");
      const last = [...page.staged.keys()].reduce((highest, version) => Math.max(highest, version), -1);
      return [[page], last >= 0 && last < page.latest ? last + 1 : undefined];
    });
  });
  return { latest: pages.at(-1)!.latest, staged: new Map(pages.flatMap(({ staged }) => [...staged])) };
}

export async function ratifiedCommits(
  client: ApiClient,
  root: string,
  table: ManagedTable,
  signal?: AbortSignal,
): Promise<RatifiedCommits> {
  const [catalog, schema, name] = table.name.map(pathSegment);
  const url = `${root}/delta/v1/catalogs/${catalog}/schemas/${schema}/tables/${name}`;
  try {
    return await client.call("GET", url, { signal }, (reply) => {
      if (own(reply.metadata, "table-uuid") !== table.id) throw replaced(table.name);
      return parseCommits(reply, "-");
    });
  } catch (error) {
    if (!hasCode(error, "not-found")) throw error;
    return previewCommits(client, `${root}/delta/preview/commits`, table, signal);
  }
}
