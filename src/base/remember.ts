interface Store<K, V> {
  get(key: K): V | undefined;
  set(key: K, value: V): unknown;
}

/** The stored value of a key, made and stored first if there is none. */
export function remember<K, V>(store: Store<K, V>, key: K, make: () => NoInfer<V>): V {
  let value = store.get(key);
  if (value === undefined) {
    value = make();
    store.set(key, value);
  }
  return value;
}
