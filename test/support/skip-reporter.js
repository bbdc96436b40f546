/** Ends a run by naming whatever did not run, so that a green result cannot hide a missing server or corpus. */
export default class SkipReporter {
  onTestRunEnd(modules) {
    const skippedIn = ({ children }) =>
      [...children].flatMap((child) => {
        if (child.options.mode === "skip") return [child.fullName];
        return child.type === "suite" ? skippedIn(child) : [];
      });
    const names = modules.flatMap((module) => skippedIn(module).map((name) => `${module.relativeModuleId}: ${name}`));
    if (names.length === 0) return;
    console.warn(`\nSKIPPED, so not checked by this run:\n${names.map((name) => `  ${name}\n`).join("")}`);
    console.warn("The corpus must be in ../shared. Google Cloud's emulator and the long tests need LAKEKIT_SOAK=1.\n");
  }
}
