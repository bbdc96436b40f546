/** How a query holds one value. Every type has one of these, so every vector has a fixed width. Compiled by AssemblyScript too. */
export enum Layout {
  /** A boolean, as 0 or 1. */
  Byte = 0,
  /** Integers, dates, times, and decimals of up to 18 digits. */
  Long = 1,
  Double = 2,
  /** The address and the length of some bytes, in 32 bits each: text, binary, and packed structs, lists and maps. */
  View = 3,
  /** A signed integer of 128 bits. */
  Wide = 4,
}

export enum Arithmetic {
  Add = 0,
  Subtract = 1,
  Multiply = 2,
  /** Of integers, toward zero. */
  Divide = 3,
  Remainder = 4,
  /** Of integers, toward negative infinity. */
  FloorDivide = 5,
  /** Of integers, to the nearest, with halves away from zero. */
  RoundDivide = 6,
}
