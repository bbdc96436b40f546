// Builds dist/: the library for Node and for browsers, its types, and the command.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { extname, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { build, transform } from "esbuild";
import { buildKernels } from "./build-kernels.js";
import { describeBundled } from "./describe-bundled.js";

const { dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const bundled = new Set();
const SMITHY_PACKAGES = ["@smithy/signature-v4", "@smithy/shared-ini-file-loader"];
const OUTPUT_NAMES = { "src/api/index.ts": "index" };

/** Development dependencies that the source imports are bundled, because each file that Node loads delays the start. */
async function bundle(entry, options) {
  const result = await build({
    entryPoints: [entry].flat().map((path) => (path in OUTPUT_NAMES ? { in: path, out: OUTPUT_NAMES[path] } : path)),
    bundle: true,
    target: "es2022",
    metafile: true,
    logLevel: "warning",
    external: Object.keys({ ...dependencies, ...peerDependencies }),
    // These packages' main files are CommonJS, from which nothing unused can be left out.
    alias: Object.fromEntries(SMITHY_PACKAGES.map((name) => [name, `${name}/dist-es/index.js`])),
    ...options,
  });
  const used = Object.values(result.metafile.outputs).flatMap(({ inputs }) =>
    Object.keys(inputs).filter((path) => inputs[path].bytesInOutput > 0),
  );
  for (const input of used) {
    const folder = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0];
    if (folder) bundled.add(folder);
  }
  return result;
}

// A script that is evaluated, and the command, load built-in modules fastest with require.
const COMMONJS = { platform: "node", format: "cjs", supported: { "dynamic-import": false } };

// Parsing the sink would slow every command's start, so the command takes it from the library's bundle.
const SINK_APART = {
  name: "sink-apart",
  setup(build) {
    build.onResolve({ filter: /\/sink\/index\.ts$/ }, () => ({ path: "./sink/load.cjs", external: true }));
  },
};
const SINK_LOADER = 'exports.then = (resolve, reject) => import("./index.js").then(resolve, reject);\n';

// The cluster's entry finds its workflow beside itself, and CommonJS has no `import.meta`.
const CLUSTER_URL = {
  define: { "import.meta.url": "clusterEntry.url" },
  banner: {
    js: 'const clusterEntry = { get url() { return require("node:url").pathToFileURL(__dirname + "/cluster/"); } };',
  },
};

const RESOLVERS = `function resolvers(made = {}) {
  made.promise = new Promise((resolve, reject) => Object.assign(made, { resolve, reject }));
  return made;
}`;

// The sink's clients require Node's built-in modules, which an ES module can do only through createRequire.
const SINK_CLIENTS = {
  name: "sink-clients",
  setup(build) {
    build.onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      kind === "require-call" && isBuiltin(path) ? { path, namespace: "built-in" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "built-in" }, ({ path }) => ({
      contents: `module.exports = require("node-require").load(${JSON.stringify(path)});`,
    }));
    build.onResolve({ filter: /^node-require$/ }, ({ path }) => ({ path, namespace: path }));
    build.onLoad({ filter: /./, namespace: "node-require" }, () => ({
      contents: 'import { createRequire } from "node:module"; export const load = createRequire(process.execPath);',
    }));
    // The Kafka client calls `Promise.withResolvers`, which Node 20 lacks, and the host's `Promise` is not ours to patch.
    build.onLoad({ filter: /@platformatic[\\/]kafka[\\/].*\.js$/ }, ({ path }) => ({
      contents: `${readFileSync(path, "utf8").replaceAll("Promise.withResolvers()", "resolvers()")}\n${RESOLVERS}`,
    }));
    // This form has its WebAssembly inside it.
    build.onResolve({ filter: /^@platformatic\/wasm-utils$/ }, ({ path, kind, resolveDir }) =>
      build.resolve(`${path}/bundled`, { kind, resolveDir }),
    );
  },
};

/**
 * A chunk holds the modules that the same entries reach, which would cut what `main` imports into some 70 files. If every
 * other entry imports `main` too, that is one file.
 */
async function keptTogether(main, entries, options) {
  const { inputs } = (await bundle(entries, { ...options, write: false })).metafile;
  const importsOf = (path, kind) => inputs[path].imports.filter((one) => one.kind === kind && !one.external);
  const eager = new Set([main]);
  for (const path of eager) for (const one of importsOf(path, "import-statement")) eager.add(one.path);
  const lazy = Object.keys(inputs).flatMap((path) => importsOf(path, "dynamic-import").map((one) => one.path));
  const others = new Set([...entries, ...lazy].filter((path) => !eager.has(path)).map((path) => resolve(path)));
  const importMain = `import ${JSON.stringify(resolve(main))};`;
  const load = ({ path }) =>
    others.has(path)
      ? { contents: importMain + readFileSync(path, "utf8"), loader: extname(path).slice(1) }
      : undefined;
  const plugin = { name: "kept-together", setup: ({ onLoad }) => onLoad({ filter: /\.[jt]s$/ }, load) };
  return bundle(entries, { ...options, plugins: [...options.plugins, plugin] });
}

// Commander can run other programs as commands. None of ours is one, so that module and its sockets stay unloaded.
const WITHOUT_CHILD_PROCESSES = {
  name: "without-child-processes",
  setup(build) {
    build.onResolve({ filter: /^node:child_process$/ }, ({ importer, path }) =>
      /[\\/]commander[\\/]/.test(importer) ? { path, namespace: "empty" } : undefined,
    );
    build.onLoad({ filter: /./, namespace: "empty" }, () => ({ contents: "" }));
  },
};

/** A worker is handed the compiled kernels, and needs no copy of its own. */
const WITHOUT_KERNELS = {
  name: "without-kernels",
  setup: ({ onLoad }) =>
    onLoad({ filter: /generated[\\/]kernels\.ts$/ }, () => ({ contents: 'export const KERNELS_BASE64 = "";' })),
};

const WITHOUT_QUERIES = {
  name: "without-queries",
  setup: ({ onLoad }) => onLoad({ filter: /[\\/](stage-executor|filter-expressions)\.ts$/ }, () => ({ contents: "" })),
};

async function buildWorker(name, options, ...plugins) {
  const { outputFiles } = await bundle("src/api/worker.ts", {
    ...options,
    external: [],
    write: false,
    minifyWhitespace: true,
    plugins: [WITHOUT_KERNELS, ...plugins],
  });
  const source = `// Made by scripts/build.js.\nexport const WORKER_SCRIPT: string = ${JSON.stringify(outputFiles[0].text)};\n`;
  writeFileSync(`src/generated/${name}.ts`, source);
}

/** The command is CommonJS, which esbuild cannot split, so each chunk is converted. */
async function buildCommand() {
  const { outputFiles } = await keptTogether("src/cli/main.ts", ["src/cli/main.ts"], {
    ...CLUSTER_URL,
    platform: "node",
    format: "esm",
    splitting: true,
    outdir: "dist",
    entryNames: "cli",
    chunkNames: "cli-[hash]",
    outExtension: { ".js": ".cjs" },
    write: false,
    plugins: [SINK_APART, WITHOUT_CHILD_PROCESSES],
  });
  mkdirSync("dist", { recursive: true });
  // Node reads and scans all of the command at every start. Names stay, for stack traces.
  const options = {
    ...COMMONJS,
    target: "es2022",
    banner: '"use strict";',
    minifyWhitespace: true,
    minifySyntax: true,
  };
  for (const { path, text } of outputFiles) writeFileSync(path, (await transform(text, options)).code);
}

/** The page's script has a grid, an editor and charts in it, so it is kept as it is served: compressed. */
async function buildViewer() {
  const asset = async (type, name) => {
    const { outputFiles } = await bundle(`src/ui/page/${name}`, { write: false, minify: true, format: "iife" });
    return { type, gzipped: gzipSync(outputFiles[0].contents, { level: 9 }).toString("base64") };
  };
  const assets = {
    "/page.js": await asset("text/javascript", "page.tsx"),
    "/page.css": await asset("text/css", "page.css"),
  };
  writeFileSync(
    "src/generated/viewer-files.ts",
    `// Made by scripts/build.js.
export const VIEWER_HTML: string = ${JSON.stringify(readFileSync("src/ui/page/index.html", "utf8"))};
export const VIEWER_ASSETS: Readonly<Record<string, { type: string; gzipped: string }>> = ${JSON.stringify(assets)};
`,
  );
}

await buildKernels();
await buildViewer();
for (const [name, options] of Object.entries({
  node: COMMONJS,
  browser: { platform: "browser", format: "iife", minify: true },
})) {
  await buildWorker(`worker-${name}`, options, WITHOUT_QUERIES);
  await buildWorker(`query-worker-${name}`, options);
}
rmSync("dist", { recursive: true, force: true });
await Promise.all([
  keptTogether(
    "src/api/index.ts",
    ["api", "sink", "cluster", "ui"].map((name) => `src/${name}/index.ts`),
    {
      platform: "node",
      format: "esm",
      splitting: true,
      outdir: "dist",
      outbase: "src",
      plugins: [SINK_CLIENTS],
    },
  ),
  bundle("src/api/index.ts", { platform: "browser", format: "esm", splitting: true, outdir: "dist/browser" }),
  bundle("src/cluster/workflows.ts", { platform: "neutral", format: "esm", outfile: "dist/cluster/workflows.js" }),
  buildCommand(),
]);
writeFileSync("dist/sink/load.cjs", SINK_LOADER);
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "--emitDeclarationOnly", "--noEmit", "false"], {
  stdio: "inherit",
});
describeBundled(bundled);
