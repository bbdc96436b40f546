// What differs between Node and browsers. The library reaches files, threads and sockets only through this, and
// `#platform` resolves to node.ts or browser.ts, so the same source runs in both.

/** One end of a message channel to another thread. */
export interface Port {
  post(message: unknown, transfer: object[]): void;
  onMessage(listener: (message: unknown) => void): void;
}

export interface Thread extends Port {
  /** Called when the thread dies. */
  onFailure(listener: (cause: unknown) => void): void;
  /** Whether the thread keeps the process alive. */
  hold(held: boolean): void;
  stop(): void;
}

/** Items that were sent to a thread, but enter its heap only as they are taken. It is itself transferred. */
export interface Parcel<_Item> {
  close(): void;
}

export interface Parcels {
  pack<T>(items: readonly T[], buffersOf: (item: T) => ArrayBuffer[]): Parcel<T>;
  take<T>(parcel: Parcel<T>): T | undefined;
}

export interface LocalFile {
  readonly size: number;
  /** Changes whenever the content may have. */
  readonly etag: string;
  /** Fills `target` from `offset` on, and returns how many bytes there were. */
  read(target: Uint8Array, offset: number): number;
  close(): void;
}

/** Failures are the system's own errors, with their `code`. */
export interface FileSystem {
  resolve(path: string): string;
  /** Of something that exists, with every link followed and `/` between its parts. */
  realPath(path: string): string;
  /** `undefined` if there is no regular file. `modified` is in milliseconds since 1970. */
  stat(path: string): { size: number; etag: string; modified: number } | undefined;
  open(path: string): LocalFile;
  read(path: string, offset: number, length: number): Promise<Uint8Array>;
  list(path: string): Promise<{ name: string; folder: boolean; link?: boolean }[]>;
  create(
    path: string,
  ): Promise<{ write(chunk: Uint8Array): Promise<void>; close(): Promise<void>; abort(): Promise<void> }>;
  putIfAbsent(path: string, bytes: Uint8Array): Promise<boolean>;
  delete(path: string): Promise<void>;
}

/** Bytes that are too many for the memory. Nothing is left behind, however the process ends. */
export interface ScratchFile {
  write(bytes: Uint8Array): void;
  /** Some of the bytes that one call has written. */
  readAt(position: number, length: number): ArrayBuffer;
  close(): void;
}

export interface Hasher {
  update(bytes: Uint8Array): unknown;
  digest(): Uint8Array;
}

export interface StreamCodecs {
  /** Decompresses. Throws if the input is damaged, and gives `undefined` if the output would be longer than `limit`. */
  brotli(input: Uint8Array, limit: number): Uint8Array | undefined;
  gzip(input: Uint8Array, level: number): Uint8Array;
  deflateRaw(input: Uint8Array): Uint8Array;
}

/** The garbage collector of this thread. */
export interface Collector {
  heapBytes(): number;
  collectYoung(): void;
}

export interface TraceChannel {
  hasSubscribers(): boolean;
  start(event: object): void;
  /** An event that has an `error` failed. */
  end(event: object): void;
}

/** By name, in lower case. */
export type HttpHeaders = Readonly<Record<string, string | undefined>>;

export interface Outgoing {
  readonly method: string;
  readonly url: URL;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Uint8Array | undefined;
  /** Node's TLS options. */
  readonly tls?: object | undefined;
  /** A browser hides redirects, so it must either follow them itself or fail. */
  readonly mayRedirect: boolean;
}

/**
 * Makes one HTTP exchange. `receive` gets the head of the reply, and returns the function that takes each chunk of its
 * body and tells whether more is wanted. A body that is cut short is a failure.
 */
export type Transport = (
  request: Outgoing,
  receive: (status: number, headers: HttpHeaders) => (chunk: Uint8Array) => boolean,
  signal: AbortSignal,
) => Promise<void>;

export interface Socket {
  write(bytes: Uint8Array): void;
  /** Fails once the connection has ended. */
  read(): Promise<Uint8Array>;
  close(): void;
}

/** What differs between Node and browsers. `#platform` resolves to one or the other. */
export interface Platform {
  readonly files: FileSystem | undefined;
  /** Usable once a thread has been started, and inside one. */
  readonly parcels: Parcels | undefined;
  /** Throws in a runtime that lakekit cannot work in. Every way into the library asks first. */
  checkRuntime(): void;
  /** The environment's variables; none in a browser. */
  environment(): Readonly<Record<string, string | undefined>>;
  /** The settings in AWS's `config` and `credentials` files, by profile, and by `services.NAME` for its endpoints. */
  awsProfiles(): Promise<Record<string, Record<string, string | undefined>>>;
  homeFolder(): Promise<string | undefined>;
  /** Where a warning goes when the caller gave no `onWarning`: to Node's process warnings, or a browser's console. */
  readonly warn: (message: string) => void;
  /** `undefined` in a browser. */
  traceChannel(name: string): TraceChannel | undefined;
  openScratch(): ScratchFile;
  /** Browsers have no MD5, and nor has Node in FIPS mode. */
  startMd5(): Hasher | undefined;
  loadCodecs(): Promise<StreamCodecs>;
  loadTransport(): Promise<Transport>;
  /** A TCP connection, which fails after so many milliseconds of silence. */
  connect(host: string, port: number, silence: number): Promise<Socket>;
  /** An optional package, or `undefined` if it is not installed. */
  loadPackage(name: string): Promise<unknown>;
  /** Node's own SQLite driver, which it has from version 22.13 on. */
  loadSqlite(): Promise<unknown>;
  /** Starts a thread that runs `script`. Throws where threads are forbidden. */
  startThread(script: string): Promise<Thread>;
  /** Inside such a thread, the way back. */
  parentPort(): Promise<Port>;
  /** The cores and bytes that this process may use. */
  resources(): Promise<{ cores: number; memory: number }>;
  /** Empties buffers and gives their memory back now, where that can be done without the collector. */
  free(buffers: ArrayBuffer[]): void;
  /** `undefined` where a collection cannot be asked for. */
  openCollector(): Collector | undefined;
  /** Lets timers, signals and I/O run. */
  nextTurn(): Promise<void>;
  /** A timer that does not keep the process alive. Returns the function that cancels it. */
  later(milliseconds: number, action: () => void): () => void;
  decodeBase64(text: string): Uint8Array<ArrayBuffer>;
}
