// What an Arrow schema says that each batch must hold. Slots and type numbers are those of Schema.fbs and Message.fbs.
import { corrupt, unsupported } from "../../base/lake-error.ts";
import { checkLimit } from "../../base/limits.ts";
import { damaged, type IpcMetadata } from "./ipc-metadata.ts";

interface TypeLayout {
  /** Besides those that hold the text of a view. */
  readonly buffers: number;
  readonly children?: 1 | "any";
  /** Whether it has a table of parameters. */
  readonly isDescribed?: true;
  /** How many values its first parameter has, where that is a unit or a precision. */
  readonly units?: number;
}

const FIXED = { buffers: 2, isDescribed: true } as const;
const BYTES = { buffers: 3 };
const LIST = { buffers: 2, children: 1 } as const;
const [MAP, STRUCT] = [17, 13];
const VIEWS = [23, 24];
const TYPES: Readonly<Record<number, TypeLayout>> = {
  1: { buffers: 0 }, // Null
  2: FIXED, // Int
  3: { ...FIXED, units: 3 }, // FloatingPoint
  4: BYTES, // Binary
  5: BYTES, // Utf8
  6: { buffers: 2 }, // Bool
  7: FIXED, // Decimal
  8: { ...FIXED, units: 2 }, // Date
  9: { ...FIXED, units: 4 }, // Time
  10: { ...FIXED, units: 4 }, // Timestamp
  11: { ...FIXED, units: 3 }, // Interval
  12: LIST,
  [STRUCT]: { buffers: 1, children: "any" },
  15: FIXED, // FixedSizeBinary
  16: { ...LIST, buffers: 1, isDescribed: true }, // FixedSizeList
  [MAP]: { ...LIST, isDescribed: true },
  18: { ...FIXED, units: 4 }, // Duration
  19: BYTES, // LargeBinary
  20: BYTES, // LargeUtf8
  21: LIST, // LargeList
  23: { buffers: 2 }, // BinaryView
  24: { buffers: 2 }, // Utf8View
};
const REFUSED: Readonly<Record<number, string>> = {
  14: "Union",
  22: "RunEndEncoded",
  25: "ListView",
  26: "LargeListView",
};

/** How much of a batch one column takes, with all that is nested in it. */
interface Share {
  readonly nodes: number;
  readonly buffers: number;
  readonly views: number;
}

function sum(shares: readonly Share[]): Share {
  const total = (part: keyof Share): number => shares.reduce((count, share) => count + share[part], 0);
  return { nodes: total("nodes"), buffers: total("buffers"), views: total("views") };
}

export class IpcLayout {
  readonly #columns: readonly Share[];
  /** By id. */
  readonly #dictionaries = new Map<number, Share>();

  constructor(metadata: IpcMetadata, schema: number) {
    this.#columns = metadata.list(schema, 1).map((field) => this.#shareOf(metadata, field));
  }

  checkBatch(metadata: IpcMetadata, batch: number, bodyBytes: number, columns = this.#columns): void {
    const rows = metadata.integer(batch, 0, 8);
    const lengths = metadata.list(batch, 1, 16).map((node) => metadata.integerAt(node, 8));
    for (const length of [rows, ...lengths]) checkLimit("the length of an Arrow column", length, 2 ** 31 - 1);
    let node = 0;
    for (const { nodes } of columns) {
      // apache-arrow would pad a short column with nulls.
      if (lengths[node] !== rows) throw corrupt("the columns of an Arrow batch differ in length");
      node += nodes;
    }
    const wanted = sum(columns);
    const buffers = metadata.list(batch, 2, 16);
    const ofViews = metadata.list(batch, 4, 8).map((count) => metadata.integerAt(count, 8));
    const needed = ofViews.slice(0, wanted.views).reduce((count, more) => count + more, wanted.buffers);
    if (lengths.length < wanted.nodes || buffers.length < needed || ofViews.some((count) => count < 0))
      throw damaged("a batch has fewer parts than its schema");
    for (const buffer of buffers) {
      const [offset, length] = [metadata.integerAt(buffer, 8), metadata.integerAt(buffer + 8, 8)];
      if (length !== 0 && (offset < 0 || length < 0 || offset % 8 !== 0 || offset + length > bodyBytes))
        throw damaged("a buffer is misaligned, or lies outside its batch");
    }
  }

  checkDictionary(metadata: IpcMetadata, dictionary: number, bodyBytes: number): void {
    const [values, batch] = [this.#dictionaries.get(metadata.integer(dictionary, 0, 8)), metadata.table(dictionary, 1)];
    if (!values || batch === undefined) throw damaged("a dictionary has no column, or no values");
    this.checkBatch(metadata, batch, bodyBytes, [values]);
  }

  #shareOf(metadata: IpcMetadata, field: number): Share {
    const kind = metadata.integer(field, 2, 1);
    if (REFUSED[kind]) throw unsupported(`a column is of the Arrow type ${REFUSED[kind]}; cast it first`);
    const [layout, type, children] = [TYPES[kind], metadata.table(field, 3), metadata.list(field, 5)];
    if (!layout || (layout.isDescribed && type === undefined)) throw damaged("a column has no known type");
    if (layout.units && metadata.integer(type!, 0, 2) >>> 0 >= layout.units) throw damaged("a type has no known unit");
    const isPair = (entries: number): boolean =>
      metadata.integer(entries, 2, 1) === STRUCT &&
      metadata.list(entries, 5).length === 2 &&
      metadata.table(entries, 4) === undefined;
    if (
      (layout.children !== "any" && children.length !== (layout.children ?? 0)) ||
      (kind === MAP && !isPair(children[0]!))
    )
      throw damaged("a column does not have the parts of its type");
    const own = { nodes: 1, buffers: layout.buffers, views: Number(VIEWS.includes(kind)) };
    const values = sum([own, ...children.map((child) => this.#shareOf(metadata, child))]);
    const encoding = metadata.table(field, 4);
    if (encoding === undefined) return values;
    const id = metadata.integer(encoding, 0, 8);
    if (!this.#dictionaries.has(id)) this.#dictionaries.set(id, values);
    return { nodes: 1, buffers: 2, views: 0 };
  }
}
