// The requests that the sink sends, and the choice of their versions. Brokers differ in what they offer, even within a
// cluster that is being upgraded, so each connection is asked, and gets the newest version that both sides have.
import { unsupported } from "../../api/extension.ts";
import { kafka } from "./client.ts";
import { FETCH_VERSIONS } from "./fetch-request.ts";

interface Api {
  readonly key: number;
  readonly version: number;
  readonly async: (connection: kafka.Connection, ...args: never) => Promise<unknown>;
}

/** The client exports `metadataV4` and so on. All versions of a request take the same arguments as `newest`. */
function versionsOf<Newest extends Api>(newest: { api: Newest }, oldest: number): Newest[] {
  const apis = Object.values(kafka).map((exported) => (exported as { api?: Newest } | null)?.api);
  const { key, version } = newest.api;
  return apis.filter((api): api is Newest => api?.key === key && api.version >= oldest && api.version <= version);
}

const REQUESTS = {
  // Before version 4, asking about a topic can create it.
  Metadata: versionsOf(kafka.metadataV12, 4),
  // Before version 2 there is no isolation level.
  ListOffsets: versionsOf(kafka.listOffsetsV9, 2),
  Fetch: FETCH_VERSIONS,
  Produce: versionsOf(kafka.produceV11, 3),
  CreateTopics: versionsOf(kafka.createTopicsV7, 2),
  FindCoordinator: versionsOf(kafka.findCoordinatorV6, 1),
  JoinGroup: versionsOf(kafka.joinGroupV9, 2),
  SyncGroup: versionsOf(kafka.syncGroupV5, 1),
  Heartbeat: versionsOf(kafka.heartbeatV4, 1),
  LeaveGroup: versionsOf(kafka.leaveGroupV5, 1),
  DescribeGroups: versionsOf(kafka.describeGroupsV5, 1),
  OffsetFetch: versionsOf(kafka.offsetFetchV9, 3),
  OffsetCommit: versionsOf(kafka.offsetCommitV9, 3),
};

type Name = keyof typeof REQUESTS;
type Send<Request extends Name> = (typeof REQUESTS)[Request][number]["async"];
type ArgumentsOf<Request extends Name> = Parameters<Send<Request>> extends [unknown, ...infer Rest] ? Rest : never;
type Offer = { readonly apiKey: number; readonly minVersion: number; readonly maxVersion: number };

/** A connection, with the versions that its broker offers. */
export class Channel {
  readonly #connection: kafka.Connection;
  readonly #offers: readonly Offer[];

  private constructor(connection: kafka.Connection, offers: readonly Offer[]) {
    this.#connection = connection;
    this.#offers = offers;
  }

  static async over(connection: kafka.Connection): Promise<Channel> {
    return new Channel(connection, (await kafka.apiVersionsV1.api.async(connection, "", "")).apiKeys);
  }

  #choose(request: Name): Api {
    const ours: readonly Api[] = REQUESTS[request];
    const offer = this.#offers.find(({ apiKey }) => apiKey === ours[0]!.key);
    const shared = ours.filter(({ version }) => offer && version >= offer.minVersion && version <= offer.maxVersion);
    if (shared.length > 0) return shared.reduce((best, api) => (api.version > best.version ? api : best));
    const versions = ours.map(({ version }) => version);
    const offered = offer ? `versions ${offer.minVersion} to ${offer.maxVersion}` : "no version";
    throw unsupported(
      `the broker offers ${offered} of the ${request} request, and the sink needs one from ${Math.min(...versions)} to ${Math.max(...versions)}`,
    );
  }

  versionOf(request: Name): number {
    return this.#choose(request).version;
  }

  send<Request extends Name>(request: Request, ...args: ArgumentsOf<Request>): ReturnType<Send<Request>> {
    return this.#choose(request).async(this.#connection, ...(args as never)) as ReturnType<Send<Request>>;
  }
}
