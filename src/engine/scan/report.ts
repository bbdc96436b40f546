/** What a scan has done so far, and what each level of pruning spared it. */
export interface ScanReport {
  /** Iceberg data manifests, and those skipped by their partition summaries. */
  manifests: number;
  manifestsSkipped: number;
  /** Live data files in the manifests or log that were read. */
  files: number;
  filesSkippedByPartition: number;
  filesSkippedByStatistics: number;
  filesOpened: number;
  /** Row groups in the opened files. */
  rowGroups: number;
  rowGroupsSkippedByStatistics: number;
  rowGroupsSkippedByBloomFilter: number;
  rowGroupsSkippedByDictionary: number;
  rowsSkippedByPageIndex: number;
  /** Data pages that were decompressed. */
  pagesRead: number;
  /** Rows that no pruning ruled out, those of them that deletes removed, and those that the scan gave. */
  rowsScanned: number;
  rowsDeleted: number;
  rowsReturned: number;
  /** Read while planning, and from data and delete files. */
  metadataBytesRead: number;
  dataBytesRead: number;
  /** From 0 to 1, once planning has found every file. */
  progress: number | undefined;
}

export type Counters = Omit<ScanReport, "progress">;

export function emptyReport(): ScanReport {
  return {
    manifests: 0,
    manifestsSkipped: 0,
    files: 0,
    filesSkippedByPartition: 0,
    filesSkippedByStatistics: 0,
    filesOpened: 0,
    rowGroups: 0,
    rowGroupsSkippedByStatistics: 0,
    rowGroupsSkippedByBloomFilter: 0,
    rowGroupsSkippedByDictionary: 0,
    rowsSkippedByPageIndex: 0,
    pagesRead: 0,
    rowsScanned: 0,
    rowsDeleted: 0,
    rowsReturned: 0,
    metadataBytesRead: 0,
    dataBytesRead: 0,
    progress: undefined,
  };
}

export function addCounters(total: Counters, part: Counters): void {
  for (const [name, amount] of Object.entries(part)) if (amount) total[name as keyof Counters] += amount;
}
