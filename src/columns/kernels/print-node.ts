// How a column is described to the kernels that print it. Compiled by both TypeScript and AssemblyScript.

export enum Print {
  Null = 0,
  Boolean = 1,
  /** An integer or a decimal, of up to 16 bytes. */
  Signed = 2,
  Unsigned = 3,
  /** Each value has a slot of 32 bytes, which holds its text and, last, the length of that. */
  Slots = 4,
  /** Text that is ready, between offsets. */
  Ready = 5,
  List = 6,
  Map = 7,
  Struct = 8,
  String = 9,
  /** From here on, JSON has quotes around the text. */
  Hex = 10,
  Uuid = 11,
  Date = 12,
  Time = 13,
  Timestamp = 14,
  Zoned = 15,
}

/** The offsets of a node's words. Its children lie one after another. */
export enum PrintNode {
  Kind = 0,
  Validity = 4,
  Offsets = 8,
  Values = 12,
  Width = 16,
  /** Digits after the point. */
  Scale = 20,
  Children = 24,
  ChildCount = 28,
  /** What JSON has before the value of a member. */
  Prefix = 32,
  PrefixLength = 36,
  Bytes = 40,
}
