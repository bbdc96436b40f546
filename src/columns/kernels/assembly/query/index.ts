// The kernels of queries. They are a module of their own, so that a plain scan never loads them, and they work in the
// memory of the other kernels. So they may have no static data.
//
// `valid` is the address of a byte for each value, 0 for null, or is itself 0 if no value is null. What a null's slot
// holds means nothing, but it is always safe to read. A kernel that can fail returns the row at fault, or -1.

export * from "./aggregates";
export * from "./calendar";
export * from "./joins";
export * from "./keys";
export * from "./numbers";
export * from "./packing";
export * from "./text";
export * from "./vectors";
export * from "./wide";
