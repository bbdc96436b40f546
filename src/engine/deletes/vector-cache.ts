import { LakeError } from "../../base/lake-error.ts";
import { MIB } from "../../base/limits.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";

/** How full the cache of deletion vectors is, and how well it has served. */
export interface VectorCacheStats {
  /** Lookups that were answered from the cache, or by sharing a load that was under way. */
  hits: number;
  misses: number;
  evictions: number;
  entries: number;
  bytes: number;
  maxBytes: number;
}

/** Parsed deletion vectors, shared by every scan of the process. The least recently used go first. */
export interface VectorCache {
  stats(): VectorCacheStats;
  /** Sets the bound, evicting at once if need be. 0 keeps nothing. */
  resize(maxBytes: number): void;
  /** Empties it. A load that is under way still serves those who wait for it, but is not kept. */
  clear(): void;
}

export class BitmapCache implements VectorCache {
  /** In order of use, the oldest first. */
  readonly #entries = new Map<string, RoaringBitmap>();
  readonly #loading = new Map<string, Promise<RoaringBitmap>>();
  readonly #stats = { hits: 0, misses: 0, evictions: 0, bytes: 0, maxBytes: 256 * MIB };

  stats(): VectorCacheStats {
    return { ...this.#stats, entries: this.#entries.size };
  }

  resize(maxBytes: number): void {
    if (!(maxBytes >= 0))
      throw new LakeError("invalid-argument", "the cache's size must be a number of bytes, 0 or more");
    const stats = this.#stats;
    stats.maxBytes = maxBytes;
    for (const [key, bitmap] of this.#entries) {
      if (stats.bytes <= maxBytes) break;
      this.#entries.delete(key);
      stats.bytes -= sizeOf(key, bitmap);
      stats.evictions++;
    }
  }

  clear(): void {
    this.#entries.clear();
    this.#loading.clear();
    this.#stats.bytes = 0;
  }

  async get(key: string, load: () => Promise<RoaringBitmap>): Promise<RoaringBitmap> {
    const cached = this.#entries.get(key);
    if (cached) {
      this.#entries.delete(key);
      this.#entries.set(key, cached);
    }
    const found = cached ?? this.#loading.get(key);
    this.#stats[found ? "hits" : "misses"]++;
    if (found) return found;
    const loading = load();
    this.#loading.set(key, loading);
    const isCurrent = (): boolean => this.#loading.get(key) === loading;
    try {
      const bitmap = await loading;
      if (isCurrent() && sizeOf(key, bitmap) <= this.#stats.maxBytes) {
        this.#entries.set(key, bitmap);
        this.#stats.bytes += sizeOf(key, bitmap);
        this.resize(this.#stats.maxBytes);
      }
      return bitmap;
    } finally {
      if (isCurrent()) this.#loading.delete(key);
    }
  }
}

function sizeOf(key: string, bitmap: RoaringBitmap): number {
  return key.length * 2 + bitmap.byteLength;
}

export const sharedBitmaps = new BitmapCache();

/** It gives no access to the bitmaps. */
export const vectorCache: VectorCache = Object.freeze({
  stats: () => sharedBitmaps.stats(),
  resize: (maxBytes: number) => sharedBitmaps.resize(maxBytes),
  clear: () => sharedBitmaps.clear(),
});
