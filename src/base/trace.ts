// Scans, commits and store requests, told to whoever subscribes to them on Node's `diagnostics_channel`. An event holds no
// row, filter or credential. With no subscriber, nothing is made.
import { platform } from "#platform";
import type { TraceChannel } from "./platform/platform.ts";
import { remember } from "./remember.ts";

/** What every event on a `lakekit.*` tracing channel has. The same object is given at its start and at its end. */
export interface TraceEvent {
  /** The event of the scan or commit that it is part of. */
  readonly parent: TraceEvent | undefined;
  /** At the end, if it failed. */
  error?: unknown;
}

export interface Trace<Event> {
  readonly event: Event & TraceEvent;
  /** Only the first call counts. */
  end(): void;
}

const channels = new Map<string, TraceChannel | undefined>();
/** An operation's signal reaches every request that it makes, on whichever thread that was asked for. */
const bySignal = new WeakMap<AbortSignal, TraceEvent | undefined>();

/** `signal` is that of the operation which this one is part of, if any. */
export function startTrace<Event extends object>(
  name: "scan" | "commit" | "request",
  signal: AbortSignal | undefined,
  describe: () => Event,
): Trace<Event> | undefined {
  const channel = remember(channels, name, () => platform.traceChannel(`lakekit.${name}`));
  if (!channel?.hasSubscribers()) return undefined;
  const event = { ...describe(), parent: traceOf(signal) };
  let isOpen = true;
  channel.start(event);
  return {
    event,
    end() {
      if (isOpen) channel.end(event);
      isOpen = false;
    },
  };
}

export function traceOf(signal: AbortSignal | undefined): TraceEvent | undefined {
  return signal && bySignal.get(signal);
}

/** Makes `event` the parent of what is done under `signal` from now on. */
export function traceUnder(signal: AbortSignal, event: TraceEvent | undefined): AbortSignal {
  if (event || bySignal.has(signal)) bySignal.set(signal, event);
  return signal;
}
