// Time, chance and the network of one history. Everything that is random follows from the seed, and nothing waits for
// a real clock, so a history can be run again exactly.
import { platform } from "#platform";

const START = Date.UTC(2030, 0, 1);
const HELD = 600_000;
const MOST_STEPS = 50_000;
const MOST_IDLE_TURNS = 200_000;
const nextTurn = () => new Promise(setImmediate);

export class Violation extends Error {}

let violation;

/** It is remembered too, since lakekit takes whatever a store throws for a failure of the store. */
export function insist(isTrue, message) {
  if (isTrue) return;
  violation ??= new Violation(message);
  throw violation;
}

export class World {
  now = START;
  trace = [];
  /** Before the history begins, requests are answered at once and none fails. */
  isCalm = true;
  #state;
  #events = [];
  #sequence = 0;

  /** It takes the place of the process's clock, timers and sources of chance. */
  constructor(seed) {
    violation = undefined;
    this.#state = Math.imul(seed, 0x9e3779b1);
    const word = () => Math.floor(this.random() * 2 ** 32);
    const hex = () => word().toString(16).padStart(8, "0");
    Date.now = () => this.now;
    performance.now = () => this.now;
    Math.random = () => this.random();
    crypto.randomUUID = () => `${hex()}${hex()}${hex()}${hex()}`.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    crypto.getRandomValues = (array) => {
      const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
      for (let at = 0; at < bytes.length; at++) bytes[at] = word();
      return array;
    };
    globalThis.setTimeout = (action, delay) => this.after(delay, action);
    globalThis.clearTimeout = (event) => Object.assign(event ?? {}, { action() {} });
    // The only interval is a watchdog for silent servers, and this network always answers.
    globalThis.setInterval = () => undefined;
    platform.nextTurn = async () => {};
    this.faultRate = this.pick([0, 0.1, 0.3]);
    this.stallRate = this.pick([0.05, 0.2, 0.4]);
  }

  random() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  }

  chance(rate) {
    return this.random() < rate;
  }

  below(count) {
    return Math.floor(this.random() * count);
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  note(line) {
    this.trace.push(`${String(this.now - START).padStart(12)} ${line}`);
  }

  after(delay, action) {
    insist(!this.isCalm, "something waits before the history has begun");
    const event = { time: this.now + Math.ceil(delay), order: this.#sequence++, action, unref: () => event };
    this.#events.push(event);
    return event;
  }

  /** A stall outlasts several whole operations of the others. */
  #latency(weight) {
    return 1 + this.below(this.chance(this.stallRate * weight) ? 30 * 1000 ** this.random() : 6);
  }

  /**
   * Carries a request to `apply` and its answer back. `weight` says how much more often than usual it stalls or fails.
   * `faults` are what may happen to it, unless one is `certain`, and `onFault` hears which did. If it `isHeld`, it or its
   * answer arrives only when the others have long finished.
   */
  request(label, apply, { weight, faults, onFault, certain, isHeld }) {
    if (this.isCalm) return apply();
    const fault = certain ?? (this.chance(this.faultRate * weight) ? this.pick(faults) : undefined);
    if (fault) onFault(fault);
    const arrive = async (suffix = "") => {
      this.note(label + suffix);
      try {
        const value = await apply();
        return () => value;
      } catch (error) {
        return () => Promise.reject(error);
      }
    };
    const failure = (code) => () => Promise.reject(Object.assign(new Error(fault), { code }));
    const [there, back] = isHeld
      ? this.pick([
          [HELD, 0],
          [HELD, 0],
          [0, HELD],
        ])
      : [0, 0];
    return new Promise((resolve) => {
      const answer = (reply) => this.after(back + this.#latency(weight), () => resolve(reply()));
      this.after(there + this.#latency(weight), async () => {
        if (fault) this.note(`${label}: ${fault}`);
        if (fault === "refused") return answer(failure("ENOSPC"));
        if (fault === "late") this.after(30 * 1000 ** this.random(), () => arrive(", late"));
        if (fault === "late" || fault === "request lost") return answer(failure("ECONNRESET"));
        const reply = await arrive();
        if (fault === "repeated") return this.after(this.#latency(weight), async () => answer(await arrive(", again")));
        return answer(fault === "reply lost" ? failure("ECONNRESET") : reply);
      });
    });
  }

  /** Runs the events in the order of their times, and `check` after each, until `work` is done and none is left. */
  async run(work, check) {
    let [isDone, failure] = [false, undefined];
    this.isCalm = false;
    work().then(
      () => (isDone = true),
      (error) => (failure = error),
    );
    for (let [steps, idle] = [0, 0]; ; ) {
      await nextTurn();
      if (violation ?? failure) throw violation ?? failure;
      if (this.#events.length === 0 && isDone) return steps;
      insist(steps < MOST_STEPS && idle++ < MOST_IDLE_TURNS, "the history does not end");
      if (this.#events.length === 0) continue;
      const next = this.#events.reduce((a, b) => ((a.time - b.time || a.order - b.order) < 0 ? a : b));
      this.#events.splice(this.#events.indexOf(next), 1);
      this.now = Math.max(this.now, next.time);
      await next.action();
      await check();
      [steps, idle] = [steps + 1, 0];
    }
  }
}
