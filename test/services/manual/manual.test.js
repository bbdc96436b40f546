// The manual and its programs, in a project elsewhere that has installed lakekit's tarball.
import { afterAll, beforeAll, describe } from "vitest";
import { hostsSuite } from "./hosts.js";
import { jobsSuite } from "./jobs.js";
import { pagesSuite } from "./pages.js";
import { Project } from "./project.js";
import { recipesSuite } from "./recipes.js";

const project = new Project();
beforeAll(() => project.start());
afterAll(() => project.stop());

describe("the examples of", () => pagesSuite(project));
describe("jobs that are killed", () => jobsSuite(project));
describe("recipes", () => recipesSuite(project));
describe("in other hosts", () => hostsSuite(project));
