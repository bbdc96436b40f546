import type { ConnectionOptions } from "@temporalio/client";
import { messageOf, platform, unsupported } from "../api/extension.ts";
import { LakeError } from "../api/index.ts";
import type { ClusterOptions } from "./cluster-options.ts";

const PACKAGES = ["client", "worker", "workflow", "activity", "envconfig"].map((name) => `@temporalio/${name}`);
const DEFAULT_TASK_QUEUE = "lakekit";

interface Packages {
  client: typeof import("@temporalio/client");
  worker: typeof import("@temporalio/worker");
  activity: typeof import("@temporalio/activity");
  envconfig: typeof import("@temporalio/envconfig");
}

export async function loadTemporal<Name extends keyof Packages>(name: Name): Promise<Packages[Name]> {
  const loaded = await platform.loadPackage(`@temporalio/${name}`);
  if (!loaded) throw unsupported(`a cluster needs Temporal's SDK; run "npm install ${PACKAGES.join(" ")}"`);
  return loaded as Packages[Name];
}

export interface Settings {
  readonly connection: Pick<ConnectionOptions, "tls" | "metadata"> & { address: string; apiKey?: string };
  readonly namespace: string;
  readonly taskQueue: string;
}

export async function settingsOf({ address, namespace, taskQueue, apiKey, tls }: ClusterOptions): Promise<Settings> {
  const configured = (await loadTemporal("envconfig")).loadClientConnectConfig();
  const given = Object.entries({ address, apiKey, tls }).filter(([, value]) => value !== undefined);
  const connection = { ...configured.connectionOptions, ...Object.fromEntries(given) } as Settings["connection"];
  return {
    connection: { ...connection, address: connection.address ?? "localhost:7233" },
    namespace: namespace ?? configured.namespace ?? "default",
    taskQueue: taskQueue ?? platform.environment().TEMPORAL_TASK_QUEUE ?? DEFAULT_TASK_QUEUE,
  };
}

export function serverError({ connection: { address } }: Settings, cause: unknown): LakeError {
  const inner = cause instanceof Error && cause.cause instanceof Error ? `: ${cause.cause.message}` : "";
  return new LakeError("io", `the Temporal server at ${address} cannot be used (${messageOf(cause)}${inner})`, {
    cause,
    retryable: true,
  });
}
