// One file, so that the suites share one broker and one ClickHouse. Pick among them with `-t`.
import { afterAll, afterEach, beforeAll, describe } from "vitest";
import { clickHouseSuite } from "./suites/clickhouse.js";
import { clickHouseColumnsSuite } from "./suites/clickhouse-columns.js";
import { clickHouseDefaultsSuite } from "./suites/clickhouse-defaults.js";
import { clickHouseOnceSuite } from "./suites/clickhouse-once.js";
import { clickHouseTypesSuite } from "./suites/clickhouse-types.js";
import { evolutionSuite } from "./suites/evolution.js";
import { faultsSuite } from "./suites/faults.js";
import { formatsSuite } from "./suites/formats.js";
import { kafkaSuite } from "./suites/kafka.js";
import { lakeSuite } from "./suites/lake.js";
import { lakeGuardsSuite } from "./suites/lake-guards.js";
import { leadersSuite } from "./suites/leaders.js";
import { lossesSuite } from "./suites/losses.js";
import { registriesSuite } from "./suites/registries.js";
import { signInSuite } from "./suites/sign-in.js";
import { storedStateSuite } from "./suites/stored-state.js";
import { World } from "./support/world.js";

const world = new World();
beforeAll(() => world.start());
afterAll(() => world.stop());
afterEach(() => {
  world.clickhouse.intercept = undefined;
  world.clickhouse.statements.length = 0;
  Object.assign(world.kafka.front ?? {}, { newest: {}, signIn: undefined });
});

describe("schema evolution", () => evolutionSuite(world));
describe("record formats", () => formatsSuite(world));
describe("ClickHouse's types", () => clickHouseTypesSuite(world));
describe("ClickHouse as a target", () => clickHouseSuite(world));
describe("ClickHouse under default settings", () => clickHouseDefaultsSuite(world));
describe("fields that ClickHouse cannot take as they are", () => clickHouseColumnsSuite(world));
describe.each(["KeeperMap", "ReplacingMergeTree"])("exactlyOnce with its state in a %s", (engine) => {
  beforeAll(() => world.keepStateIn(engine));
  clickHouseOnceSuite(world);
});
describe("stored state", () => storedStateSuite(world));
describe("lake tables", () => lakeSuite(world));
describe("what lake tables are guarded from", () => lakeGuardsSuite(world));
describe("Kafka as a source", () => kafkaSuite(world));
describe("signing in", () => signInSuite(world));
describe("registries", () => registriesSuite(world));
describe("silent losses", () => lossesSuite(world));
if (!process.env.LAKEKIT_SOAK) describe("under faults", () => faultsSuite(world));
describe("on three brokers", () => {
  beforeAll(() => world.useThreeBrokers());
  leadersSuite(world);
  if (process.env.LAKEKIT_SOAK) describe("under faults", () => faultsSuite(world));
});
