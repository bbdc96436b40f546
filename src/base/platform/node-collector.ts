import { builtIn } from "./node-built-in.ts";
import type { Collector } from "./platform.ts";

type Collect = (options: { type: "minor" }) => void;

/** V8 gives `gc` to each context that is made while a flag is set. The flag is put back before anything else runs. */
function findCollect(): Collect | undefined {
  const inNewContext = (): Collect | undefined => builtIn("vm").runInNewContext("globalThis.gc");
  const exposed = inNewContext();
  if (exposed) return exposed;
  // Setting a flag once they are frozen ends the process. Chromium freezes them, and Node does if it is told to.
  if (process.versions.electron || process.execArgv.some((flag) => /^--freeze[-_]flags/.test(flag))) return undefined;
  const { setFlagsFromString } = builtIn("v8");
  setFlagsFromString("--expose-gc");
  const collect = inNewContext();
  // If it is still absent, the host exposes it under another name, and the flag was set all along.
  if (collect) setFlagsFromString("--no-expose-gc");
  return collect;
}

export function openCollector(): Collector | undefined {
  const collect = findCollect();
  const { getHeapStatistics } = builtIn("v8");
  return (
    collect && { heapBytes: () => getHeapStatistics().used_heap_size, collectYoung: () => collect({ type: "minor" }) }
  );
}
