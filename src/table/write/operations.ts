// All that writing needs, as one module, which a table loads on its first write.
export { toInput } from "../../rows/in/to-input.ts";
export { alter } from "./alter.ts";
export { append, overwrite } from "./append.ts";
export { deleteWhere } from "./delete.ts";
export { writeTogether } from "./together.ts";
export { update } from "./update.ts";
