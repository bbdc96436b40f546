import { platform } from "#platform";
import { MIB } from "../../base/limits.ts";
import type { Steps } from "../../base/pause.ts";
import { KERNELS_BASE64 } from "../../generated/kernels.ts";
import { Arena } from "./arena.ts";
import { Heap } from "./heap.ts";

/** WebAssembly memory never shrinks, so an instance that grew past this is dropped. */
const KEEP_BYTES = 128 * MIB;
const KEEP_COUNT = 3;

let compiled: WebAssembly.Module | undefined;
const idle: Heap[] = [];

export function kernelModule(): WebAssembly.Module {
  compiled ??= new WebAssembly.Module(platform.decodeBase64(KERNELS_BASE64));
  return compiled;
}

/** A worker takes its parent's module, so that all threads share its optimised code. */
export function adoptKernelModule(module: WebAssembly.Module): void {
  compiled = module;
}

export function acquireHeap(): Heap {
  return idle.pop() ?? new Heap(kernelModule());
}

/** A heap on which something failed is simply not released: the next user gets a fresh instance. */
export function releaseHeap(heap: Heap): void {
  heap.reset();
  if (heap.bytes.length <= KEEP_BYTES && idle.length < KEEP_COUNT) idle.push(heap);
}

/** Lends kernels and memory to work that may be paused. */
export function* withArenaSteps<T>(work: (arena: Arena) => Steps<T>): Steps<T> {
  const heap = acquireHeap();
  const result = yield* work(new Arena(heap));
  releaseHeap(heap);
  return result;
}

/** Lends kernels and memory to synchronous work. */
export function withArena<T>(work: (arena: Arena) => T): T {
  const heap = acquireHeap();
  const result = work(new Arena(heap));
  releaseHeap(heap);
  return result;
}
