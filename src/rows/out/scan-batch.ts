import type { RecordBatch } from "apache-arrow";

/** A batch whose memory can be given back before the collector finds it, which makes a large scan faster and smaller. */
export interface ScanBatch extends RecordBatch {
  /** Empties the batch, and every vector and view that was taken from it. `using` calls this. */
  release(): void;
  [Symbol.dispose](): void;
}
