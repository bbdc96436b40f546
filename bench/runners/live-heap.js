/** Small objects that refer to each other, as a server's caches hold, until the heap has so many megabytes. */
export function liveHeap(megabytes = 0) {
  const shelves = [];
  while (megabytes > 0 && process.memoryUsage().heapUsed < megabytes * 1e6)
    shelves.push(Array.from({ length: 100_000 }, (_, id) => ({ id, name: `user ${id}`, tags: [id] })));
  return shelves;
}
