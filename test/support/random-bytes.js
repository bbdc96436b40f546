import fc from "fast-check";

export const WORDS = ["carefully ", "final ", "deposits ", "é", "\0\0\0\0", "a"];
const piece = fc.oneof(
  fc.uint8Array({ maxLength: 3000, size: "max" }),
  fc
    .tuple(fc.uint8Array({ minLength: 1, maxLength: 40, size: "max" }), fc.nat(150_000))
    .map(([unit, size]) => Buffer.alloc(size, unit)),
  fc.array(fc.constantFrom(...WORDS), { maxLength: 4000, size: "max" }).map((words) => Buffer.from(words.join(""))),
);
export const randomData = fc
  .array(piece, { maxLength: 6 })
  .map((pieces) => Buffer.concat([...pieces, ...pieces.slice(0, 1)]));

/** Bytes of an alphabet in which each is rarer than the one before. */
export const skewed = (size, spread, seed = 1) =>
  Buffer.alloc(size).map(() => {
    seed = (seed * 48_271) % 2_147_483_647;
    return -Math.log(seed / 2_147_483_647) * spread;
  });
