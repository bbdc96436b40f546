import type { Client } from "@temporalio/client";
import { abortError, checkOptionNames, onAbort, platform } from "../api/extension.ts";
import { LakeError, type LakeErrorCode } from "../api/index.ts";
import { type ClusterJob, toResult, type WaitOptions } from "./cluster-job.ts";
import { type JobProgress, PROGRESS_QUERY } from "./job.ts";
import { loadTemporal, type Settings, serverError } from "./temporal.ts";

const POLL_MILLISECONDS = 1000;
const SILENT_POLLS = 15;
const PATIENCE_MILLISECONDS = 5 * 60_000;

/** The innermost cause is what a worker threw. */
function failureOf(id: string, error: Error): LakeError {
  let inner = error as Error & { type?: string; details?: unknown[] };
  while (inner.cause instanceof Error) inner = inner.cause;
  if (inner.name === "CancelledFailure")
    return new LakeError("aborted", `job ${id} was cancelled, and its files were removed`);
  const isOurs = inner.name === "ApplicationFailure" && /^[a-z-]+$/.test(inner.type ?? "");
  return new LakeError(isOurs ? (inner.type as LakeErrorCode) : "io", `${inner.message} (job ${id})`, {
    file: (inner.details?.[0] ?? undefined) as string | undefined,
  });
}

export function jobOf({ workflow, connection }: Client, id: string, settings: Settings): ClusterJob {
  const handle = workflow.getHandle(id);
  const pause = (): Promise<void> => new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  const explain = async (error: unknown): Promise<LakeError> => {
    const { WorkflowFailedError, WorkflowNotFoundError } = await loadTemporal("client");
    if (error instanceof WorkflowNotFoundError)
      return new LakeError("not-found", `the namespace ${settings.namespace} has no job ${id}`);
    return error instanceof WorkflowFailedError ? failureOf(id, error) : serverError(settings, error);
  };

  /** Only a worker can answer, so silence means that there is none. */
  function watch({ onProgress, onWarning = platform.warn }: WaitOptions): () => void {
    let asking: AbortController | undefined;
    let silentPolls = 0;
    const timer = setInterval(() => {
      if (++silentPolls === SILENT_POLLS)
        onWarning(`no worker answers on the task queue ${settings.taskQueue}; the job waits for one (lakekit worker)`);
      if (asking) return;
      asking = new AbortController();
      const { signal } = asking;
      const answered = (progress: JobProgress): void => {
        silentPolls = 0;
        if (!signal.aborted) onProgress?.(progress);
      };
      connection
        .withAbortSignal(signal, () => handle.query<JobProgress>(PROGRESS_QUERY))
        .then(answered, () => {})
        .finally(() => (asking = undefined));
    }, POLL_MILLISECONDS);
    return () => {
      clearInterval(timer);
      asking?.abort();
    };
  }

  return {
    id,
    cancel: () =>
      handle.cancel().then(
        () => {},
        async (error: unknown) => Promise.reject(await explain(error)),
      ),
    async result(options = {}) {
      checkOptionNames(options, ["signal", "onProgress", "onWarning"]);
      const waiting = new AbortController();
      const stops = [watch(options), options.signal && onAbort(options.signal, () => waiting.abort())];
      try {
        for (let failingSince = Number.POSITIVE_INFINITY; ; await pause()) {
          const started = Date.now();
          try {
            if (options.signal?.aborted) break;
            return toResult(await connection.withAbortSignal(waiting.signal, () => handle.result()), options.onWarning);
          } catch (error) {
            const explained = await explain(error);
            failingSince =
              Date.now() - started > PATIENCE_MILLISECONDS / 2 ? Date.now() : Math.min(failingSince, Date.now());
            if (!explained.retryable || Date.now() - failingSince > PATIENCE_MILLISECONDS) throw explained;
          }
        }
        throw abortError(options.signal!);
      } finally {
        for (const stop of stops) stop?.();
        waiting.abort();
      }
    },
  };
}
