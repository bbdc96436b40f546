// A plan's shared parts are plans of their own, which each rewrite visits once.
import { mapInputs, type Plan, project, type Shared } from "../plan/plan.ts";

export function* nodesOf(plan: Plan): Generator<Plan> {
  for (const stack = [plan]; stack.length > 0; ) {
    const node = stack.pop()!;
    yield node;
    stack.push(...(node.inputs ?? []).toReversed());
  }
}

/** Every part with its number of readers. A part comes after all that it reads, so the root is the last. */
export function partsOf(root: Shared, found = new Map<Shared, number>()): Map<Shared, number> {
  for (const node of nodesOf(root.plan)) {
    if (node.kind !== "shared") continue;
    if (!found.has(node.source)) partsOf(node.source, found);
    found.set(node.source, found.get(node.source)! + 1);
  }
  return found.set(root, 0);
}

/** Those of its shared parts too, each once. */
export function allNodesOf(plan: Plan): Plan[] {
  return [...partsOf({ name: "", plan }).keys()].flatMap((part) => [...nodesOf(part.plan)]);
}

/** What has only one reader is no longer shared, so that filters reach into it. */
export function inlineUnshared(root: Shared): void {
  const readers = partsOf(root);
  const inline = (plan: Plan): Plan =>
    plan.kind === "shared" && readers.get(plan.source) === 1
      ? project(plan.source.plan, plan.columns)
      : mapInputs(plan, inline);
  for (const part of readers.keys()) part.plan = inline(part.plan);
}
