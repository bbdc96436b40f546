import { platform } from "#platform";

type ArrowObjects = typeof import("./arrow-objects.ts");

let loading: Promise<ArrowObjects> | undefined;

/** Node loads a module and all that it imports in one step, which for Arrow takes 100 ms. From the bottom up, it is several. */
async function inSteps(): Promise<ArrowObjects> {
  const steps = [
    () => import("apache-arrow/enum"),
    () => import("apache-arrow/type"),
    () => import("apache-arrow/data"),
    () => import("apache-arrow/recordbatch"),
  ];
  // The first turn may end before any timer has run.
  await platform.nextTurn();
  for (const step of steps) {
    await platform.nextTurn();
    await step();
  }
  return import("./arrow-objects.ts");
}

export function loadArrow(): Promise<ArrowObjects> {
  loading ??= inSteps();
  return loading;
}
