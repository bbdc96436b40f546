import { execFile } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test, vi } from "vitest";
import { CLIENT, ROLE, startAws, startProvider } from "../support/identity.js";
import { STORE_PASSWORD } from "../support/kafka.js";
import { range, until } from "../support/world.js";

const OAUTH_MODULE = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required";
const IAM = "software.amazon.msk.auth.iam";

export function signInSuite(world) {
  async function prepare(more) {
    const topic = await world.topic();
    await world.table(topic);
    return [topic, world.config("clickhouse", topic, { bufferFlushTime: 10, ...more })];
  }
  const refusalOf = (config) => world.ask(config, "check").then(expect.unreachable, (error) => error);
  const oauth = ({ url }, secret = CLIENT.secret) => ({
    "bootstrap.servers": world.kafka.saslBrokers,
    "ssl.truststore.location": world.kafka.certificate,
    "security.protocol": "SASL_SSL",
    "sasl.mechanism": "OAUTHBEARER",
    "sasl.oauthbearer.token.endpoint.url": url,
    "sasl.login.callback.handler.class": "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
    "sasl.jaas.config": `${OAUTH_MODULE} clientId="${CLIENT.id}" clientSecret="${secret}" scope="a b" extension_pool="p";`,
  });

  test("OAuth tokens are renewed before the broker ends their sessions", async () => {
    const provider = await startProvider(world.kafka.key, 4);
    const [topic, config] = await prepare({ ...oauth(provider), "consumer.override.heartbeat.interval.ms": 100 });
    const sink = await world.begin(config);
    await sink.logged("assigned");
    expect(sink.logs.splice(0).filter(({ key }) => key)).toEqual([]);
    for (const id of range(0, 8)) await Promise.all([world.sendValues(topic, [{ id }]), sleep(1000)]);
    await Promise.race([sink.done, until("the rows", async () => (await world.ids("clickhouse", topic)).length === 8)]);
    await sink.stop();
    expect(sink.logs.map(({ message }) => message)).toEqual(["stopped"]);
    expect(provider.issued.length).toBeGreaterThan(2);
    expect(provider.forms[0]).toBe("grant_type=client_credentials&scope=a+b");
  });

  test("OAuth by Kafka 4.1's keys, Strimzi's, or a token in a file, and refusals that hold no secret", async () => {
    const provider = await startProvider(world.kafka.key, 600);
    const [, config] = await prepare(oauth(provider));
    const endpoint = "sasl.oauthbearer.token.endpoint.url";
    await world.ask(
      {
        ...config,
        "sasl.jaas.config": `${OAUTH_MODULE};`,
        "sasl.oauthbearer.client.credentials.client.id": CLIENT.id,
        "sasl.oauthbearer.client.credentials.client.secret": CLIENT.secret,
      },
      "check",
    );
    const strimzi = `oauth.client.id="${CLIENT.id}" oauth.client.secret="${CLIENT.secret}" oauth.token.endpoint.uri="${provider.url}"`;
    await world.ask({ ...config, [endpoint]: undefined, "sasl.jaas.config": `${OAUTH_MODULE} ${strimzi};` }, "check");
    const file = join(world.folder, "a token");
    writeFileSync(file, `${provider.issued[0]}\n`);
    await world.ask({ ...config, [endpoint]: pathToFileURL(file).href }, "check");
    expect(provider.issued.length).toBe(2);
    provider.audience = "another";
    expect([await refusalOf({ ...config, ...oauth(provider, "hunter2") }), await refusalOf(config)]).toMatchObject([
      {
        code: "unauthorized",
        message: expect.stringMatching(/^the token endpoint at \S+ answered 401 \(invalid_client\)$/),
      },
      { code: "unauthorized", message: "the broker at localhost refused the OAuth token (invalid_token)" },
    ]);
  });

  test.each([
    ["AWS_MSK_IAM", "sasl.client.callback.handler.class", "IAMClientCallbackHandler"],
    ["OAUTHBEARER", "sasl.login.callback.handler.class", "IAMOAuthBearerLoginCallbackHandler"],
  ])("MSK's IAM by the mechanism %s, as a user and in a role whose keys expire", async (mechanism, key, handler) => {
    const [aws, { front }] = [await startAws("eu-west-1"), world.kafka];
    front.signIn = (named, bytes) => {
      if (named === "AWS_MSK_IAM") {
        const fields = JSON.parse(bytes);
        return aws.allowsConnecting(
          fields.version === "2020_10_22" && fields.host === "127.0.0.1" ? fields.host : "",
          fields,
        );
      }
      const { searchParams } = new URL(Buffer.from(/Bearer ([\w-]+)/.exec(bytes)[1], "base64url"));
      const query = Object.fromEntries(Array.from(searchParams, ([name, value]) => [name.toLowerCase(), value]));
      return aws.allowsConnecting("kafka.eu-west-1.amazonaws.com", query);
    };
    const jaas = (options) => ({ "sasl.jaas.config": `${IAM}.IAMLoginModule required ${options};` });
    const [topic, config] = await prepare({
      "bootstrap.servers": front.brokers,
      "security.protocol": "SASL_PLAINTEXT",
      "sasl.mechanism": mechanism,
      [key]: `${IAM}.${handler}`,
      ...jaas(""),
    });
    await world.sendValues(topic, [{ id: 0 }]);
    expect(await world.drain(config)).toMatchObject({ rowsWritten: 1 });
    expect(new Set(aws.callers.splice(0))).toEqual(new Set(["kafka AKIDUSER"]));

    const sink = await world.begin({ ...config, ...jaas(`awsRoleArn="${ROLE}" awsStsRegion="eu-west-1"`) });
    await sink.logged("assigned");
    await sleep(1100);
    for (const socket of front.sockets) socket.destroy();
    await world.sendValues(topic, [{ id: 1 }]);
    await Promise.race([sink.done, until("the row", async () => (await world.ids("clickhouse", topic)).length > 1)]);
    await sink.stop();
    expect(aws.callers).toEqual(expect.arrayContaining(["sts AKIDUSER", "kafka ASIAROLE1", "kafka ASIAROLE2"]));
    expect(aws.callers).not.toContain("kafka AKIDUSER");

    const otherRole = jaas(`awsRoleArn="${ROLE}2" awsStsRegion="eu-west-1"`);
    expect((await refusalOf({ ...config, ...otherRole })).message).toMatch(/AccessDenied.*who may assume/);
    vi.stubEnv("AWS_SECRET_ACCESS_KEY", "wrong");
    expect(await refusalOf(config)).toMatchObject({ code: "unauthorized" });
  });

  test("stores that keytool wrote, as they are", async () => {
    const { mutualBrokers, certificate, store } = world.kafka;
    const cwd = mkdtempSync(join(world.folder, "stores-"));
    const keytool = (args) =>
      promisify(execFile)("keytool", `-J-XX:TieredStopAtLevel=1 -noprompt ${args}`.split(" "), { cwd });
    const copy = `-importkeystore -srckeystore ${store} -srcstorepass ${STORE_PASSWORD} -srcalias 1 -deststorepass outer1`;
    await keytool("-genkeypair -keyalg EC -dname CN=other -alias other -keystore other.p12 -storepass outer1");
    for (const [file, type] of Object.entries({ "other.p12": "PKCS12", "trust.jks": "JKS" }))
      await keytool(`-importcert -file ${certificate} -keystore ${file} -storetype ${type} -storepass outer1`);
    await keytool(`${copy} -destkeystore key.jks -deststoretype JKS -destkeypass inner1`);
    await keytool(`${copy} -destkeystore old.p12 -destkeypass outer1 -J-Dkeystore.pkcs12.legacy`);
    const [, plain] = await prepare({ "bootstrap.servers": mutualBrokers, "security.protocol": "SSL" });
    const keysFor = (trust, trustPassword, key, more) => ({
      ...plain,
      "ssl.truststore.location": join(cwd, trust),
      "ssl.truststore.password": trustPassword,
      "ssl.keystore.location": join(cwd, key),
      "ssl.keystore.password": "outer1",
      ...more,
    });
    const inner = { "ssl.key.password": "inner1" };
    for (const config of [
      keysFor("trust.jks", "outer1", "key.jks", inner),
      keysFor("trust.jks", undefined, "old.p12", { "ssl.enabled.protocols": "TLSv1.2,TLSv1.1" }),
      keysFor("other.p12", "outer1", "old.p12", { "ssl.cipher.suites": "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256" }),
      keysFor("key.jks", "outer1", "old.p12", { "ssl.cipher.suites": "TLS_AES_256_GCM_SHA384" }),
    ])
      await world.ask(config, "check");
    for (const [config, complaint] of [
      [keysFor("trust.jks", "hunter2", "old.p12"), /ssl.truststore.location must be .* see ssl.truststore.password$/],
      [keysFor("other.p12", "hunter2", "old.p12"), /see ssl.truststore.password$/],
      [keysFor("trust.jks", "outer1", "key.jks"), /ssl.keystore.location must be/],
      [keysFor("trust.jks", "outer1", "trust.jks"), /names a store that has no key/],
      [
        keysFor("trust.jks", "outer1", "old.p12", { "ssl.cipher.suites": "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256" }),
        /handshake/i,
      ],
    ])
      expect((await refusalOf(config)).message).toMatch(complaint);
  });
}
