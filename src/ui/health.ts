import { withoutSecrets } from "../api/extension.ts";
import type { Answers } from "./answers.ts";
import { checkNotExpired } from "./expiry.ts";
import type { View } from "./lake.ts";

const SHOWN_FINDINGS = 200;

export async function health(view: View, deep: boolean, signal: AbortSignal): Promise<Answers["check"]> {
  const { findings, files, soundState } = await view.table.check({ deep, signal });
  const missing = findings.filter(({ kind }) => kind.startsWith("missing-")).map(({ file }) => file);
  if (findings.some(({ severity }) => severity === "error")) await checkNotExpired(view, missing, signal);
  const shown = findings.slice(0, SHOWN_FINDINGS).map((found) => ({ ...found, file: withoutSecrets(found.file) }));
  return { findings: shown, more: findings.length - shown.length, files, soundState: soundState?.toString() ?? null };
}
