import { decodeUtf8, viewOf } from "../../base/bytes.ts";
import { corrupt } from "../../base/lake-error.ts";
import { ByteCursor } from "../codecs/byte-cursor.ts";

const [VARINT, FIXED64, BYTES, FIXED32] = [0, 1, 2, 5];

/** A Protocol Buffers message, split into its fields. Each is decoded when it is asked for, by its number. */
export class Message {
  readonly #fields: [number, Uint8Array][] = [];

  constructor(bytes: Uint8Array) {
    for (const cursor = new ByteCursor(bytes); cursor.remaining > 0; ) {
      const tag = cursor.varint();
      const wire = tag % 8;
      if (![VARINT, FIXED64, BYTES, FIXED32].includes(wire)) throw corrupt("the ORC metadata is damaged");
      const length = wire === BYTES ? cursor.varint() : wire === FIXED64 ? 8 : 4;
      const start = cursor.position;
      if (wire === VARINT) cursor.varint();
      else cursor.skip(length);
      this.#fields.push([Math.floor(tag / 8), bytes.subarray(start, cursor.position)]);
    }
  }

  all(field: number): Uint8Array[] {
    return this.#fields.filter(([number]) => number === field).map(([, bytes]) => bytes);
  }

  bytes(field: number): Uint8Array | undefined {
    return this.#fields.findLast(([number]) => number === field)?.[1];
  }

  /** Packed or not. They are exact up to 2^53. */
  numbers(field: number): number[] {
    const numbers: number[] = [];
    for (const bytes of this.all(field))
      for (const cursor = new ByteCursor(bytes); cursor.remaining > 0; ) numbers.push(cursor.varint());
    return numbers;
  }

  number(field: number): number | undefined {
    const bytes = this.bytes(field);
    return bytes && new ByteCursor(bytes).varint();
  }

  signed(field: number): bigint | undefined {
    const bytes = this.bytes(field);
    return bytes && BigInt(new ByteCursor(bytes).zigzag());
  }

  double(field: number): number | undefined {
    const bytes = this.bytes(field);
    return bytes && viewOf(bytes).getFloat64(0, true);
  }

  text(field: number): string | undefined {
    const bytes = this.bytes(field);
    return bytes && decodeUtf8(bytes);
  }

  message(field: number): Message | undefined {
    const bytes = this.bytes(field);
    return bytes && new Message(bytes);
  }

  messages(field: number): Message[] {
    return this.all(field).map((bytes) => new Message(bytes));
  }
}
