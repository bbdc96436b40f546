import { defineConfig } from "vitest/config";

// The limit only catches a hang: no test asserts anything about time.
export default defineConfig({
  test: {
    include: ["test/{unit,simulation}/**/*.test.js"],
    setupFiles: ["test/services/support/isolate.js"],
    reporters: ["default", "./test/support/skip-reporter.js"],
    testTimeout: 120_000,
    maxWorkers: "100%",
  },
});
