import type { Table as ArrowTable, RecordBatch, Schema } from "apache-arrow";
import { checkOptionNames } from "../../base/option-names.ts";
import type { Row } from "./object-reader.ts";
import type { BatchStream, EncodeFormat, EncodeOptions, RowOptions } from "./row-stream.ts";

/** The items of what is not there yet. Once it is, they come with no step in between. */
function deferred<T>(open: () => Promise<AsyncIterable<T>>): AsyncIterableIterator<T> {
  let [opening, source]: [Promise<AsyncIterator<T>>?, AsyncIterator<T>?] = [];
  const opened = (): Promise<AsyncIterator<T>> => {
    opening ??= open().then((items) => (source = items[Symbol.asyncIterator]()));
    return opening;
  };
  const iterator: AsyncIterableIterator<T> = {
    next: () => source?.next() ?? opened().then((items) => items.next()),
    return: async () => (await (await opening?.catch(() => {}))?.return?.()) ?? { done: true, value: undefined },
    [Symbol.asyncIterator]: () => iterator,
  };
  return iterator;
}

/** A stream whose columns are known only after something has been read. */
export abstract class DeferredStream {
  /** It gives the same stream each time. */
  abstract prepare(): Promise<BatchStream>;

  async schema(options: object = {}): Promise<Schema> {
    return (await this.prepare()).schema(options);
  }

  [Symbol.asyncIterator](): AsyncIterator<RecordBatch> {
    return deferred(() => this.prepare());
  }

  rows(options: RowOptions = {}): AsyncIterable<Row> {
    checkOptionNames(options, ["json"]);
    return deferred(async () => (await this.prepare()).rows(options));
  }

  async toArrow(options: object = {}): Promise<ArrowTable> {
    return (await this.prepare()).toArrow(options);
  }

  encode(format: EncodeFormat, options?: EncodeOptions): AsyncIterable<Uint8Array> {
    return deferred(async () => (await this.prepare()).encode(format, options));
  }
}
