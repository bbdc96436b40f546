import module from "node:module";

interface BuiltIns {
  crypto: typeof import("node:crypto");
  diagnostics_channel: typeof import("node:diagnostics_channel");
  fs: typeof import("node:fs");
  os: typeof import("node:os");
  v8: typeof import("node:v8");
  vm: typeof import("node:vm");
  worker_threads: typeof import("node:worker_threads");
  zlib: typeof import("node:zlib");
}

const load = module.createRequire(process.execPath);

/** An `import` reads every export, and so loads all that the module would load only on use: for `fs`, some 35 others. */
export function builtIn<Name extends keyof BuiltIns>(name: Name): BuiltIns[Name] {
  return load(`node:${name}`);
}
