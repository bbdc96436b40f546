import { remember } from "./remember.ts";

const serials = new WeakMap<object, number>();
let count = 0;

/** A number that no other object gets, so that an object can be part of a cache's key without being kept alive by it. */
export function serialOf(object: object): number {
  return remember(serials, object, () => count++);
}
