import { readdirSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { requireProgram, root, runStep } from "../../../scripts/toolchain.js";
import { installed } from "./server.js";

/** Fetches the jars of `test/services/NAME/pom.xml` and compiles the classes beside it. Gives the arguments that start a JVM with them. */
export async function javaWith(name) {
  const source = join(root, "test", "services", name);
  const files = readdirSync(source).filter((file) => /\.java$|^pom\.xml$/.test(file));
  const recipe = files.map((file) => readFileSync(join(source, file), "utf8")).join("\n");
  const folder = await installed(name, recipe, (target) => {
    requireProgram("mvn", "Apache Maven");
    const lib = join(target, "lib");
    runStep("mvn", [
      "-q",
      "-B",
      "-f",
      join(source, "pom.xml"),
      "dependency:copy-dependencies",
      `-DoutputDirectory=${lib}`,
      "-Dmdep.prependGroupId",
    ]);
    const classes = files.filter((file) => file.endsWith(".java")).map((file) => join(source, file));
    if (classes.length > 0)
      runStep("javac", ["-proc:none", "-cp", join(lib, "*"), "-d", join(target, "classes"), ...classes]);
  });
  const path = [join(folder, "classes"), join(folder, "lib", "*")].join(delimiter);
  return ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", path];
}
