import { platform } from "#platform";
import type { StreamCodecs } from "../../base/platform/platform.ts";

let loaded: StreamCodecs | undefined;

/** Loads the codecs that are not kernels. */
export async function loadStreamCodecs(): Promise<void> {
  loaded ??= await platform.loadCodecs();
}

export function streamCodecs(): StreamCodecs | undefined {
  return loaded;
}
