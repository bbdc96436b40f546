/** Maps in order, with up to `ahead` calls under way. A failure surfaces when its turn comes. */
export async function* prefetch<T, R>(
  items: Iterable<T>,
  ahead: number,
  load: (item: T) => Promise<R>,
): AsyncGenerator<R> {
  const pending: Promise<R>[] = [];
  for (const item of items) {
    const loading = load(item);
    loading.catch(() => {});
    pending.push(loading);
    if (pending.length >= ahead) yield await pending.shift()!;
  }
  while (pending.length > 0) yield await pending.shift()!;
}
