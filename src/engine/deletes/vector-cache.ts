import { BoundedCache, type CacheControl, type CacheStats } from "../../base/bounded-cache.ts";
import { MIB } from "../../base/limits.ts";
import type { RoaringBitmap } from "../../files/codecs/roaring.ts";

/** The cache of parsed deletion vectors. */
export type VectorCache = CacheControl;
/** How full the cache of deletion vectors is, and how well it has served. */
export type VectorCacheStats = CacheStats;

export class BitmapCache extends BoundedCache<RoaringBitmap> {
  constructor() {
    super(256 * MIB, (bitmap) => bitmap.byteLength);
  }
}

export const sharedBitmaps = new BitmapCache();

/** Parsed deletion vectors, shared by every scan of the process. */
export const vectorCache: VectorCache = sharedBitmaps.control();
