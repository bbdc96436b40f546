const dropped = new FinalizationRegistry<AsyncIterator<unknown>>((source) => void source.return?.().catch(() => {}));

/**
 * The same items. A generator's `finally` never runs if its caller just lets go of it, and a scan's work is held by its
 * table and its workers until then. So what the caller gets is only a handle, whose collection ends the source.
 */
export function closeWhenDropped<T>(items: AsyncIterable<T>): AsyncGenerator<T> {
  const source = items[Symbol.asyncIterator]();
  const handle = (async function* () {
    try {
      yield* { [Symbol.asyncIterator]: () => source };
    } finally {
      // The registry holds the source, and a failed source can hold the handle, through the stack of its error.
      // Neither would then ever be collected, nor would the table.
      dropped.unregister(source);
    }
  })();
  dropped.register(handle, source, source);
  return handle;
}
