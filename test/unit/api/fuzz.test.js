// A damaged input gives a result or a LakeError, soon, and never shows what the heap held before.
// `npm run fuzz` tries a million inputs, and LAKEKIT_SEED picks others.
import { expect, test } from "vitest";
import { LakeError } from "../../../src/api/index.ts";
import { withArena } from "../../../src/columns/kernels/instances.ts";
import { TARGETS } from "../../support/fuzz-targets.js";

const IS_LONG = import.meta.env.MODE === "fuzz";
const SEED = Number(process.env.LAKEKIT_SEED ?? 1);
/** Parsers of a few bytes take far less time than those of whole files, and so get more inputs. */
const QUICK = ["Roaring", "variant", "a filter", "a schema"];
const roundsOf = (name) =>
  (QUICK.includes(name) ? 190_000 : name.startsWith("uses") ? 6000 : 22_000) / (IS_LONG ? 1 : 100);
const MOST_CPU_SECONDS = 20;
const MOST_BYTES = 3 * 2 ** 30;
const STALE = Buffer.from("~stale~!");
const STALE_BYTES = Buffer.alloc(2 ** 17, STALE);
const TOKENS = [
  "\xff\xff\xff\x7f",
  "\xff\xff\xff\xff\x0f",
  "\0\0\0\0",
  "\x80".repeat(9),
  "-1",
  "9".repeat(20),
  "e999999",
  "null",
  "[[[[",
  '""',
  "(",
  "\n",
];

function generator(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  return (below) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return Math.floor(((state >>> 0) / 2 ** 32) * below);
  };
}

/** Most changes keep the length, so that offsets still lead the reader to the damage. */
function mutate(sound, pick) {
  let bytes = Buffer.from(sound);
  for (let changes = 1 + pick(3); changes > 0 && bytes.length > 0; changes--) {
    const [kind, at, from] = [pick(12), pick(bytes.length), pick(bytes.length)];
    const token = Buffer.from(TOKENS[pick(TOKENS.length)], "latin1");
    if (kind < 3) bytes[at] ^= 1 << pick(8);
    else if (kind < 5) bytes[at] = pick(256);
    else if (kind < 7) bytes[at] += pick(5) - 2;
    else if (kind < 9) token.copy(bytes, at);
    else if (kind === 9) bytes.copyWithin(at, from, from + 1 + pick(16));
    else if (kind === 10) bytes = Buffer.concat([bytes.subarray(0, at), token, bytes.subarray(at)]);
    else bytes = Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + 1 + pick(pick(2) ? 8 : bytes.length))]);
  }
  return bytes;
}

/** `fault` says what is wrong with how the files were read, if anything is. */
async function attempt(read, files, usesHeap) {
  if (usesHeap) withArena((arena) => arena.copyIn(STALE_BYTES));
  const start = process.cpuUsage();
  const outcome = {};
  try {
    if ((await read(files))?.includes(STALE)) outcome.fault = "the result has bytes from before";
  } catch (error) {
    outcome.isRefused = true;
    if (!(error instanceof LakeError) || error.code === "internal")
      outcome.fault = String((error.cause ?? error).stack)
        .split("\n", 3)
        .join(" ");
  }
  return process.cpuUsage(start).user > MOST_CPU_SECONDS * 1e6 ? { fault: "it took too long" } : outcome;
}

test.each(Object.keys(TARGETS))("%s", { timeout: IS_LONG ? 3_600_000 : undefined }, async (name) => {
  const { files, changed = /./, read } = await TARGETS[name]();
  await read(files);
  const names = [...files.keys()].filter((file) => changed.test(file));
  const pick = generator(SEED);
  const faults = new Map();
  let refused = 0;
  for (let round = 0; round < roundsOf(name); round++) {
    const file = names[pick(names.length)];
    const damaged = new Map(files).set(file, mutate(files.get(file), pick));
    const { fault, isRefused } = await attempt(read, damaged, !QUICK.includes(name));
    if (isRefused) refused++;
    if (fault && faults.size < 10) faults.set(fault.replace(/\d+/g, "N"), `round ${round}, ${file}: ${fault}`);
    // Lets the test runner's messages through.
    if (round % 200 === 0) await new Promise(setImmediate);
  }
  expect([...faults.values()]).toEqual([]);
  expect(process.resourceUsage().maxRSS * 1024).toBeLessThan(MOST_BYTES);
  expect(refused).toBeGreaterThan(0);
  expect(refused).toBeLessThan(roundsOf(name));
});
