// Kernels that print columns as text.
export { printFloats } from "./floats";
export { printRows } from "./rows";
