import { defineConfig } from "vitest/config";

// The limits only catch a hang. A hook may have to install a server first.
export default defineConfig({
  test: {
    include: ["test/services/**/*.test.js"],
    setupFiles: ["test/services/support/isolate.js"],
    reporters: ["default", "./test/support/skip-reporter.js"],
    testTimeout: 180_000,
    hookTimeout: 600_000,
  },
});
