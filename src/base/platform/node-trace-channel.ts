import { builtIn } from "./node-built-in.ts";
import type { TraceChannel } from "./platform.ts";

/** Publishes in the order that `TracingChannel.tracePromise` does, which cannot itself wrap a stream. */
export function traceChannel(name: string): TraceChannel {
  const { start, end, error, asyncStart, asyncEnd } = builtIn("diagnostics_channel").tracingChannel(name);
  const all = [start, end, error, asyncStart, asyncEnd];
  return {
    hasSubscribers: () => all.some((channel) => channel.hasSubscribers),
    start(event) {
      start.publish(event);
      end.publish(event);
    },
    end(event) {
      if ("error" in event) error.publish(event);
      asyncStart.publish(event);
      asyncEnd.publish(event);
    },
  };
}
