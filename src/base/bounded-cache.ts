import { LakeError } from "./lake-error.ts";

/** How full a cache is, and how well it has served. */
export interface CacheStats {
  /** Lookups that were answered from the cache, or by sharing a load that was under way. */
  hits: number;
  misses: number;
  evictions: number;
  entries: number;
  bytes: number;
  maxBytes: number;
}

/** A cache that every scan of the process shares. The least recently used entries go first. */
export interface CacheControl {
  /** How full it is, and how well it has served. */
  stats(): CacheStats;
  /** Sets the bound, evicting at once if need be. 0 keeps nothing. */
  resize(maxBytes: number): void;
  /** Empties it. A load that is under way still serves those who wait for it, but is not kept. */
  clear(): void;
}

export class BoundedCache<T> implements CacheControl {
  /** In order of use, the oldest first. */
  readonly #entries = new Map<string, { readonly value: T; readonly bytes: number }>();
  readonly #loading = new Map<string, Promise<T>>();
  readonly #stats = { hits: 0, misses: 0, evictions: 0, bytes: 0, maxBytes: 0 };
  readonly #sizeOf: (value: T) => number;

  /** A value whose size is infinite is never kept. */
  constructor(maxBytes: number, sizeOf: (value: T) => number) {
    this.#stats.maxBytes = maxBytes;
    this.#sizeOf = sizeOf;
  }

  /** What users get. It gives no access to the values. */
  control(): CacheControl {
    return Object.freeze({
      stats: () => this.stats(),
      resize: (maxBytes: number) => this.resize(maxBytes),
      clear: () => this.clear(),
    });
  }

  stats(): CacheStats {
    return { ...this.#stats, entries: this.#entries.size };
  }

  resize(maxBytes: number): void {
    if (!(maxBytes >= 0))
      throw new LakeError("invalid-argument", "the cache's size must be a number of bytes, 0 or more");
    const stats = this.#stats;
    stats.maxBytes = maxBytes;
    for (const key of this.#entries.keys()) {
      if (stats.bytes <= maxBytes) break;
      this.#drop(key);
      stats.evictions++;
    }
  }

  clear(): void {
    this.#entries.clear();
    this.#loading.clear();
    this.#stats.bytes = 0;
  }

  async get(key: string, load: () => Promise<T>): Promise<T> {
    const found = this.find(key);
    if (found === undefined) return this.load(key, load);
    this.countHit();
    return found;
  }

  /** The key's value, or its load if that is under way. The caller counts a hit if it takes the value. */
  find(key: string): T | Promise<T> | undefined {
    const entry = this.#entries.get(key);
    if (!entry) return this.#loading.get(key);
    this.#entries.delete(key);
    this.#entries.set(key, entry);
    return entry.value;
  }

  countHit(): void {
    this.#stats.hits++;
  }

  /** Loads a value, in place of any that the key has. */
  async load(key: string, load: () => Promise<T>): Promise<T> {
    this.#stats.misses++;
    this.#drop(key);
    const loading = load();
    this.#loading.set(key, loading);
    const isCurrent = (): boolean => this.#loading.get(key) === loading;
    try {
      const value = await loading;
      const bytes = key.length * 2 + this.#sizeOf(value);
      if (isCurrent() && bytes <= this.#stats.maxBytes && bytes < Infinity) {
        this.#entries.set(key, { value, bytes });
        this.#stats.bytes += bytes;
        this.resize(this.#stats.maxBytes);
      }
      return value;
    } finally {
      if (isCurrent()) this.#loading.delete(key);
    }
  }

  #drop(key: string): void {
    this.#stats.bytes -= this.#entries.get(key)?.bytes ?? 0;
    this.#entries.delete(key);
  }
}
