import { CheckedStorage, invalidArgument, OpenTable, withoutSecrets } from "../api/extension.ts";
import { LakeError, type RowStream, type ScanReport } from "../api/index.ts";
import type { Answers, Commit, FieldRow, Question } from "./answers.ts";
import { fileLayout } from "./file-layout.ts";
import { RowPages } from "./row-pages.ts";
import { schemaEvolution } from "./schema-evolution.ts";

const SHOWN_FINDINGS = 200;
const BATCH_ROWS = 4096;

type Answering = { [Name in keyof Answers]: (question: Question, signal: AbortSignal) => Promise<Answers[Name]> };

async function allRows<T>(stream: RowStream): Promise<T[]> {
  const rows: T[] = [];
  for await (const row of stream.rows({ json: true })) rows.push(row as T);
  return rows;
}

const stateOf = ({ snapshotId, version }: OpenTable): string | null => (snapshotId ?? version)?.toString() ?? null;

/** Answers the page's questions about one table, and only ever reads it. */
export function tableViewer(table: OpenTable): { answering: Answering; close(): void } {
  const pages = new RowPages();
  const at = async ({ state }: Question): Promise<OpenTable> => {
    if (!state) return table;
    if (!/^-?\d{1,19}$/.test(state)) throw invalidArgument("a state is a snapshot's id or a version");
    const { source, context } = OpenTable.targetOf(table);
    const chosen = {
      ...context,
      store: new CheckedStorage(source.storage),
      state: table.format === "delta" ? { version: Number(state) } : { snapshot: BigInt(state) },
    };
    return new OpenTable(table.location, await source.snapshot.refresh(chosen), chosen);
  };
  const history = async (): Promise<Commit[]> => {
    type Stored = Record<"snapshot_id" | "version" | "committed_at" | "operation", string> &
      Pick<Commit, "summary"> & { refs?: string[]; is_ancestor?: boolean };
    return (["parquet", "files"].includes(table.format) ? [] : await allRows<Stored>(table.history())).map((row) => ({
      state: row.snapshot_id ?? row.version,
      time: row.committed_at,
      operation: row.operation,
      refs: row.refs ?? [],
      isAncestor: row.is_ancestor ?? true,
      summary: row.summary,
    }));
  };
  const answering: Answering = {
    history,
    async overview(question) {
      const opened = await at(question);
      const { format, formatVersion, partitionBy, features, wantsCompaction } = await opened.info();
      const facts = Object.entries({
        version: formatVersion ?? "",
        "partitioned by": partitionBy.join(", "),
        features: features.join(", "),
      });
      const fields = await allRows<FieldRow>(opened.fields());
      return {
        location: withoutSecrets(table.location),
        format,
        state: stateOf(opened),
        facts: facts.filter(([, text]) => text),
        advice: wantsCompaction,
        fields,
      };
    },
    async evolution() {
      const states = (await history()).filter(({ isAncestor }) => isAncestor).map(({ state }) => state);
      // Iceberg's schema may have changed since its last snapshot.
      return schemaEvolution([...states, ""], (state) =>
        at({ state }).then(
          (opened) => OpenTable.targetOf(opened).source.snapshot.scope.fields,
          (error: unknown) => (error instanceof LakeError && error.code !== "io" ? undefined : Promise.reject(error)),
        ),
      );
    },
    layout: async (question, signal) => fileLayout(OpenTable.targetOf(await at(question)).source, signal),
    async check(question, signal) {
      const { findings, files, soundState } = await (await at(question)).check({
        deep: Boolean(question.deep),
        signal,
      });
      const shown = findings
        .slice(0, SHOWN_FINDINGS)
        .map((finding) => ({ ...finding, file: withoutSecrets(finding.file) }));
      return {
        findings: shown,
        more: findings.length - shown.length,
        files,
        soundState: soundState?.toString() ?? null,
      };
    },
    async rows(question, signal) {
      const [opened, offset] = [await at(question), Number(question.offset ?? 0)];
      if (!Number.isSafeInteger(offset) || offset < 0) throw invalidArgument("the offset is a whole number");
      const scan = opened.scan({ where: question.where || undefined, batchSize: BATCH_ROWS, threads: 1 });
      return pages.read(JSON.stringify([question.state, stateOf(opened), question.where]), scan, offset, signal);
    },
    async pruning(question, signal) {
      let report: ScanReport | undefined;
      await (await at(question))
        .scan({ where: question.where || undefined, signal, onProgress: (latest) => (report = latest) })
        .count();
      return report!;
    },
  };
  return { answering, close: () => pages.close() };
}
