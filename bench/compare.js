import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { coldEntrants, warmEntrants } from "./entrants.js";
import { collectLines, measure, median } from "./measure.js";
import { markdownTable, ratio, whole } from "./report.js";
import { jobFor, outputFolder, WORKLOADS } from "./workloads.js";

const CONTENDING = 1.4;

/** Runs workloads with lakekit and its peers in turn. Gives the report, and the problems that make it unsound. */
export async function compare(names, setup) {
  const results = [];
  const problems = [];
  for (const name of names) {
    const ofWorkload = await runWorkload(name, setup);
    results.push(...ofWorkload);
    const checked = [...ofWorkload, ...(await references(WORKLOADS[name], setup))];
    problems.push(...problemsIn(checked).map((problem) => `${name}: ${problem}`));
  }
  const header = ["Workload", "Engine", "ms", "To fastest peer", "To floor", "Peak MB", "Written MB", "Rows", "Note"];
  const rows = results.map((result) => reportRow(result, results));
  return {
    report: `${markdownTable(header, rows)}\n\n${summary(results, setup)}`,
    problems,
    ratios: ratiosOf(results, setup),
  };
}

async function runWorkload(name, setup) {
  const { wholeProcess } = WORKLOADS[name];
  const job = { ...jobFor(WORKLOADS[name]), runs: setup.runs };
  const entrants = wholeProcess ? coldEntrants(job, setup) : warmEntrants(job, WORKLOADS[name], setup);
  const chosen = entrants.filter(({ engine }) => setup.engines.includes(engine));
  const results = chosen.map((entrant) => ({ workload: name, ...entrant, turns: [] }));
  // A machine's speed drifts, so the engines take turns, and each keeps the median of its own.
  for (let round = 0; round < setup.rounds; round++) {
    for (const result of results.filter((one) => round === 0 || isContender(one, results))) {
      rmSync(outputFolder, { recursive: true, force: true });
      const turn = await (round === 0 ? firstTurn(result, job, setup) : takeTurn(result, result.method, job, setup));
      result.turns.push(turn);
      const middle = (key) => (turn.failure ? undefined : median(result.turns.map((taken) => taken[key])));
      Object.assign(result, turn, { ms: middle("ms"), peakMb: middle("peakMb") });
    }
  }
  rmSync(outputFolder, { recursive: true, force: true });
  return results;
}

/** Further turns are for what the ratio is made of: lakekit by default, and the peers that might be the fastest. */
function isContender({ workload, engine, variant, failure, ms }, results) {
  if (failure || engine === "floor") return false;
  return engine === "lakekit" ? !variant : ms < fastestPeer(workload, results).ms * CONTENDING;
}

/** Also finds the entrant's fastest method, and looks at what that gives. */
async function firstTurn(entrant, job, setup) {
  const turn = { ...(await fastestMethod(entrant, job, setup)), writtenMb: writtenMb() };
  // With one engine there is nothing to compare its values with.
  if (turn.failure || !entrant.rows || setup.engines.length === 1) return turn;
  return { ...turn, check: await digestOf(entrant.rows(turn.method), setup) };
}

function writtenMb() {
  if (!existsSync(outputFolder)) return undefined;
  const names = readdirSync(outputFolder, { recursive: true }).filter((name) => /\.(parquet|csv|jsonl)$/.test(name));
  return names.reduce((size, name) => size + statSync(join(outputFolder, name)).size, 0) / 1e6;
}

async function references(workload, setup) {
  if (!workload.reference || setup.engines.length === 1) return [];
  const command = [setup.python, "-m", workload.reference, jobFor(workload).path];
  return [{ label: "the reference", check: await digestOf(command, setup) }];
}

async function takeTurn({ workload, engine, label, time }, method, job, { ownLimit, peerLimit }) {
  const turn = await measure(time[method], job.warmUps, engine === "lakekit" ? ownLimit : peerLimit);
  console.error(`${workload}: ${label}${method && `, ${method}`}: ${turn.failure?.reason ?? `${whole(turn.ms)} ms`}`);
  return turn;
}

async function fastestMethod(entrant, job, setup) {
  const tried = [];
  for (const method of Object.keys(entrant.time)) {
    tried.push({ method, ...(await takeTurn(entrant, method, job, setup)) });
    // Methods differ only in how batches are handed over, which cannot make up for a time-out.
    if (tried.at(-1).failure?.timedOut) break;
  }
  const [fastest, ...slower] = tried.filter(({ failure }) => !failure).sort((a, b) => a.ms - b.ms);
  return fastest ? { ...fastest, slower } : tried[0];
}

async function digestOf(command, { python, ownLimit }) {
  const pipeline = ["bash", "-o", "pipefail", "-c", '"$@" | "$0" -m bench.runners.digest', python, ...command];
  const { lines, failure } = await collectLines(pipeline, ownLimit);
  return failure ? { failure } : lines[0];
}

const rowCount = (result) => result.rowCount ?? result.check?.rows;

function problemsIn(results) {
  const problems = [];
  for (const { engine, label, failure, check } of results) {
    if (failure && engine === "lakekit") problems.push(`${label} failed: ${failure.reason}`);
    if (check?.failure) problems.push(`the rows of ${label} could not be checked: ${check.failure.reason}`);
  }
  for (const finding of [rowCount, (result) => result.check?.digest]) {
    const known = results.filter((result) => finding(result) !== undefined);
    if (new Set(known.map(finding)).size > 1) {
      problems.push(`results differ${known.map((result) => `\n  ${result.label}: ${finding(result)}`).join("")}`);
    }
  }
  return problems;
}

function fastestPeer(workload, results) {
  const isPeer = ({ engine, failure }) => engine !== "lakekit" && engine !== "floor" && !failure;
  return results.filter((other) => other.workload === workload && isPeer(other)).sort((a, b) => a.ms - b.ms)[0];
}

/** For each workload that a peer finished, lakekit on the last Node that was given over the fastest of them. */
function ratiosOf(results, { nodes }) {
  return [...new Set(results.map((result) => result.workload))].flatMap((workload) => {
    const own = results.filter((result) => result.workload === workload && result.node === nodes.at(-1));
    const peer = fastestPeer(workload, results);
    const shown = own.filter(({ ms, variant }) => ms && peer && (!variant || variant === "released"));
    return shown.map(({ ms, variant }) => ({
      workload: variant ? `${workload}, ${variant}` : workload,
      ratio: ms / peer.ms,
      peer: peer.label,
    }));
  });
}

/** A line for each workload, as docs/performance.md has it. */
function summary(results, setup) {
  const rows = [...new Set(results.map((result) => result.workload))].map((workload) => {
    const find = (test) => results.find((result) => result.workload === workload && test(result));
    const own = setup.nodes.map((node) => find((result) => result.node === node)?.ms);
    const [peer, floor] = [fastestPeer(workload, results), find((result) => result.engine === "floor")];
    const beside = (other) => (other?.ms && own.at(-1) ? [whole(other.ms), ratio(own.at(-1), other.ms)] : ["", ""]);
    const released = find((result) => result.variant === "released")?.ms;
    const ofReleased = [whole(released), released && peer ? ratio(released, peer.ms) : ""];
    return [workload, ...own.map(whole), peer?.label ?? "", ...beside(peer), ...ofReleased, ...beside(floor)];
  });
  const nodes = setup.nodes.map(({ version }) => `Node ${version.split(".")[0]}`);
  return markdownTable(
    ["Workload", ...nodes, "Fastest peer", "Its time", "Ratio", "Released", "Ratio", "Floor", "Over floor"],
    rows,
  );
}

function reportRow(result, results) {
  const { workload, label, failure } = result;
  if (failure) {
    const verdict = failure.timedOut ? "timed out" : result.engine === "lakekit" ? "failed" : "refused";
    return [workload, label, verdict, "", "", "", "", "", failure.reason];
  }
  const floor = results.find((other) => other.workload === workload && other.engine === "floor");
  const to = (other) => (other?.ms && result !== floor && result.variant !== "count" ? ratio(result.ms, other.ms) : "");
  return [
    workload,
    label,
    whole(result.ms),
    to(fastestPeer(workload, results)),
    to(floor),
    result === floor ? "" : whole(result.peakMb),
    whole(result.writtenMb),
    whole(rowCount(result)),
    note(result, results),
  ];
}

/** A peer's note has both its methods, as the faster may take far more memory. lakekit's compares it with itself. */
function note(result, results) {
  const own = (workload, variant) =>
    results.find((other) => other.node === result.node && other.workload === workload && other.variant === variant)?.ms;
  if (result.engine !== "lakekit") {
    const others = result.slower.map(({ method, ms, peakMb }) => `${method}: ${whole(ms)} ms, ${whole(peakMb)} MB`);
    return [result.method, ...others].join("; ");
  }
  const alone = !result.variant && own(result.workload, "1 thread");
  if (alone) return `${ratio(alone, result.ms)} times as fast as 1 thread`;
  if (["vectors", "equality", "delta"].includes(result.workload) && !result.variant && own("full", "")) {
    return `${ratio(result.ms, own("full", ""))} times as long as full`;
  }
  return "";
}
