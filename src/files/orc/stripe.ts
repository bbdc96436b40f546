import { corrupt } from "../../base/lake-error.ts";
import type { Arena } from "../../columns/kernels/arena.ts";
import type { SliceStats } from "../reader/data-file.ts";
import type { ByteRange, Decoding } from "../reader/decoding.ts";
import type { LeafNode } from "../reader/file-node.ts";
import { ByteStream, type Codec, readMessage } from "./byte-stream.ts";
import type { Message } from "./message.ts";
import { type RunKind, RunReader } from "./run-reader.ts";
import type { OrcSchema } from "./schema.ts";
import { orcStats, type Writer } from "./statistics.ts";

const STREAMS = { present: 0, data: 1, length: 2, dictionary: 3, secondary: 5, index: 6 } as const;
const NO_BYTES = { offset: 0, length: 0 };

export type StreamKind = keyof typeof STREAMS;

interface Place {
  readonly offset: number;
  readonly footer: ByteRange;
  readonly rows: number;
}

/** What all the stripes of a file share. */
interface Layout {
  readonly codec: Codec;
  readonly chains: OrcSchema["chains"];
  readonly writer: Writer;
  /** The rows between index entries, or 0. */
  readonly stride: number;
}

/** The streams and indexes of one stripe. */
export class Stripe {
  readonly stride: number;
  readonly arena: Arena;
  readonly #place: Place;
  readonly #layout: Layout;
  readonly #streams = new Map<string, ByteRange>();
  readonly #indexes = new Map<number, Message[] | undefined>();
  #footer: Message | undefined;
  #encodings: Message[] = [];

  constructor(place: Place, layout: Layout, arena: Arena) {
    this.stride = layout.stride || place.rows;
    this.arena = arena;
    this.#place = place;
    this.#layout = layout;
  }

  /** Must come before anything is asked about a column. */
  *open(): Decoding<void> {
    if (this.#footer) return;
    const footer = yield* readMessage(this.#place.footer, this.#layout.codec, this.arena.heap);
    let { offset } = this.#place;
    for (const stream of footer.messages(1)) {
      const length = stream.number(3) ?? 0;
      if (length > 0) this.#streams.set(`${stream.number(2) ?? 0} ${stream.number(1) ?? 0}`, { offset, length });
      offset += length;
    }
    if (offset > this.#place.footer.offset) throw corrupt("the streams of a stripe run past its end");
    this.#encodings = footer.messages(2);
    this.#footer = footer;
  }

  *bytesOf(columns: Iterable<number>): Decoding<ByteRange[]> {
    yield* this.open();
    const kinds = Object.keys(STREAMS) as StreamKind[];
    return [...columns].flatMap((column) => kinds.flatMap((kind) => this.#find(column, kind) ?? []));
  }

  #find(column: number, kind: StreamKind): ByteRange | undefined {
    return this.#streams.get(`${column} ${STREAMS[kind]}`);
  }

  get timeZone(): string {
    return this.#footer!.text(3) || "UTC";
  }

  has(column: number, kind: StreamKind): boolean {
    return this.#find(column, kind) !== undefined;
  }

  /** `entries` is absent unless the column has a dictionary. */
  encodingOf(column: number): { isV2: boolean; entries: number | undefined } {
    const encoding = this.#encodings[column];
    const kind = encoding?.number(1) ?? 0;
    if (!encoding || kind > 3) throw corrupt("a column has no encoding that is known");
    return { isV2: kind >= 2, entries: kind % 2 ? (encoding.number(2) ?? 0) : undefined };
  }

  stream(column: number, kind: StreamKind, arena = this.arena): ByteStream {
    return new ByteStream(this.#find(column, kind) ?? NO_BYTES, this.#layout.codec, arena);
  }

  runs(column: number, kind: StreamKind, values: RunKind, arena = this.arena): RunReader {
    return new RunReader(this.stream(column, kind, arena), values, this.encodingOf(column).isV2, arena);
  }

  /** An entry for each stride, if the column has them. */
  *index(column: number): Decoding<Message[] | undefined> {
    if (this.#indexes.has(column)) return this.#indexes.get(column);
    const range = this.#find(column, "index");
    const entries = range && (yield* readMessage(range, this.#layout.codec, this.arena.heap)).messages(1);
    this.#indexes.set(column, entries?.length === Math.ceil(this.#place.rows / this.stride) ? entries : undefined);
    return this.#indexes.get(column);
  }

  *strideStats({ index, type }: LeafNode): Decoding<SliceStats[] | undefined> {
    yield* this.open();
    const { chains, writer } = this.#layout;
    const { kind } = chains.get(index)!.at(-1)!;
    return (yield* this.index(index))?.map((entry, at) => ({
      firstRow: at * this.stride,
      stats: orcStats(entry.message(2), Math.min(this.stride, this.#place.rows - at * this.stride), kind, type, writer),
    }));
  }
}
