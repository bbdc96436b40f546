import {
  checkOptionNames,
  checkScanOptions,
  checkWholeNumber,
  invalidArgument,
  messageOf,
  onAbort,
  platform,
} from "../api/extension.ts";
import { LakeError, vectorCache } from "../api/index.ts";
import { CLUSTER_OPTIONS, type ClusterOptions } from "./cluster-options.ts";
import type { Activities, Job } from "./job.ts";
import { JobSteps } from "./job-steps.ts";
import type { SiteOptions } from "./site.ts";
import { loadTemporal, serverError, settingsOf } from "./temporal.ts";
import { FEATURES } from "./unit.ts";

/** A cancellation reaches an activity with the reply to a heartbeat. */
const HEARTBEAT_MILLISECONDS = 1000;
const PASSING_FAULTS = ["io", "commit-unknown", "aborted"];

/** Which server a worker takes units from, and what it may use to run them. */
export interface WorkerOptions extends ClusterOptions, SiteOptions {
  /** How many units run at once, each with all the threads. 1 by default. */
  slots?: number | undefined;
  /** Features whose tasks this worker refuses, such as `deletion-vectors`. */
  without?: readonly string[] | undefined;
  /** Where Prometheus metrics are served, such as `127.0.0.1:9464`. */
  metricsAddress?: string | undefined;
  /** Stops the worker. Its units are run again by others. */
  signal?: AbortSignal | undefined;
  onLog?: ((message: string) => void) | undefined;
}

async function activitiesOf(
  options: WorkerOptions,
  onUnit: (done: { tasks: number; rows: number }) => void,
): Promise<Activities> {
  const { Context, ApplicationFailure } = await loadTemporal("activity");
  const features = FEATURES.filter((feature) => !options.without?.includes(feature));
  const activity = async <T>(job: Job, step: (steps: JobSteps) => Promise<T>): Promise<T> => {
    const context = Context.current();
    const timer = setInterval(() => context.heartbeat(), HEARTBEAT_MILLISECONDS);
    try {
      const steps = new JobSteps(job, options, context.cancellationSignal);
      const result = await step(steps);
      // The client hears only the last step's.
      for (const warning of steps.warnings) (options.onLog ?? platform.warn)(`job ${job.id}: ${warning}`);
      return result;
    } catch (error) {
      if (context.cancellationSignal.aborted) await context.cancelled;
      const { code, reason, file, retryable } =
        error instanceof LakeError ? error : new LakeError("internal", messageOf(error));
      options.onLog?.(`job ${job.id}: ${file ? `${file}: ` : ""}${reason}`);
      // Neither a stack nor a cause goes into the history.
      const failure = ApplicationFailure.create({
        message: reason,
        type: code,
        details: [file],
        nonRetryable: !retryable && !PASSING_FAULTS.includes(code),
      });
      throw Object.assign(failure, { stack: "" });
    } finally {
      clearInterval(timer);
    }
  };
  return {
    planJob: (job) => activity(job, (steps) => steps.plan()),
    runUnit: async (job, unit) =>
      onUnit((await activity(job, (steps) => steps.run(unit, features))) ?? { tasks: 0, rows: 0 }),
    finishJob: (job) => activity(job, (steps) => steps.finish()),
    tidyJob: (job, isDone) => activity(job, (steps) => steps.tidy(isDone)),
  };
}

export async function runWorkerWith(workflowsPath: string, options: WorkerOptions): Promise<void> {
  checkOptionNames(options, [
    ...CLUSTER_OPTIONS,
    "storageOptions",
    "catalogs",
    "threads",
    "memory",
    "slots",
    "without",
    "metricsAddress",
    "signal",
    "onLog",
  ]);
  const { slots = 1, without = [], metricsAddress, signal, onLog, threads, memory } = options;
  checkScanOptions({ threads, memory });
  checkWholeNumber("the number of slots", slots, 1, 256);
  const odd = without.find((feature) => !FEATURES.includes(feature));
  if (odd) throw invalidArgument(`there is no feature ${odd}; the features are ${FEATURES.join(", ")}`);
  const [{ Worker, NativeConnection, Runtime, DefaultLogger, makeTelemetryFilterString }, settings] = await Promise.all(
    [loadTemporal("worker"), settingsOf(options)],
  );
  try {
    Runtime.install({
      shutdownSignals: [],
      logger: new DefaultLogger("ERROR", ({ message }) => onLog?.(message)),
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: "ERROR", other: "ERROR" }), forward: {} },
        ...(metricsAddress && { metrics: { prometheus: { bindAddress: metricsAddress } } }),
      },
    });
  } catch (error) {
    // A program that has set up Temporal's runtime itself keeps its own.
    if (metricsAddress)
      throw new LakeError("io", `metrics cannot be served at ${metricsAddress} (${messageOf(error)})`, {
        cause: error,
      });
  }
  const meter = Runtime.instance().metricMeter;
  const [units, tasks, rows] = ["units", "tasks", "rows"].map((name) => meter.createCounter(`lakekit_${name}_done`));
  const gauges = Object.keys(vectorCache.stats()).map((name) =>
    meter.createGauge(`lakekit_vector_cache_${name.replace(/[A-Z]/g, "_$&").toLowerCase()}`),
  );
  const report = (): void => {
    for (const [at, value] of Object.values(vectorCache.stats()).entries()) gauges[at]!.set(value);
  };
  const activities = await activitiesOf(options, (done) => {
    units!.add(1);
    tasks!.add(done.tasks);
    rows!.add(done.rows);
    report();
  });

  const connection = await NativeConnection.connect(
    settings.connection as Parameters<typeof NativeConnection.connect>[0],
  ).catch((error: unknown) => Promise.reject(serverError(settings, error)));
  const timer = setInterval(report, HEARTBEAT_MILLISECONDS);
  try {
    const { namespace, taskQueue } = settings;
    const worker = await Worker.create({
      connection,
      namespace,
      taskQueue,
      workflowsPath,
      activities,
      maxConcurrentActivityTaskExecutions: slots,
      maxHeartbeatThrottleInterval: HEARTBEAT_MILLISECONDS,
      maxCachedWorkflows: 16,
      // Soon handed to another worker, if this one has died.
      stickyQueueScheduleToStartTimeout: "3 seconds",
    });
    onLog?.(`ready for jobs on the task queue ${taskQueue} at ${settings.connection.address}`);
    await worker.runUntil(
      new Promise<void>((resolve) => (signal?.aborted ? resolve() : signal && onAbort(signal, resolve))),
    );
  } catch (error) {
    throw serverError(settings, error);
  } finally {
    clearInterval(timer);
    await connection.close();
  }
}
