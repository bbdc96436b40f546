/** What has been seen among the values of an untyped column. The kernels share these bits. */
export enum Trait {
  Boolean = 1,
  Integer = 2,
  /** A number with digits after the point and no exponent. */
  Fraction = 4,
  /** A number that can only be floating point: it has an exponent, is not finite, or was a JavaScript number. */
  Float = 8,
  Date = 16,
  Time = 32,
  Timestamp = 64,
  Zoned = 128,
  Text = 256,
  Binary = 512,
  /** The bits above say which kinds of value there are, and those below tell more about them. */
  Kinds = 1023,
  BeyondByte = 1024,
  BeyondShort = 2048,
  BeyondInt = 4096,
  BeyondLong = 8192,
  /** A double would change its digits. */
  BeyondDouble = 16384,
  /** It has 16 or 17 digits, which are those of a double. */
  PrintedDouble = 32768,
  /** Its fraction has several digits and ends in 0, as no printed double does. */
  Padded = 65536,
  Nanoseconds = 131072,
  /** It comes from CSV, where a fraction is taken for a decimal. */
  Written = 262144,
}
