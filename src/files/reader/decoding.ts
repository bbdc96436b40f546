export interface ByteRange {
  readonly offset: number;
  readonly length: number;
}

/** Bytes of the file that a decoder needs: returned to it, or put at `address` in its heap if that is given. */
export interface ByteRequest extends ByteRange {
  readonly address?: number;
}

/** A decoder does no I/O. It yields the ranges it needs, and whoever drives it supplies them, at once or later. */
export type Decoding<T> = Generator<ByteRequest, T, Uint8Array>;

/** An answer that needs no bytes. */
// biome-ignore lint/correctness/useYield: it stands in for a decoder that would read.
export function* known<T>(answer: T): Decoding<T> {
  return answer;
}
