import { execFileSync } from "node:child_process";
import { createPublicKey } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { makeCertificate } from "../../support/certificate.js";
import { freePort } from "../../support/server.js";
import { installKafka } from "./install.js";
import { QUICK_JVM, startJava } from "./java-server.js";
import { startFront } from "./kafka-front.js";

export const LOGIN = { username: "sink", password: 'se"cret 1' };
export const AUDIENCE = "kafka";
export const FORMAT = ["kafka.tools.StorageTool", "format", "-t", "MkU3OEVBNTcwNTJENDM2Qk", "-c", "broker.properties"];
export const STORE_PASSWORD = "changeit";

/** One certificate for `localhost`, which the broker shows and also accepts from clients. */
function makeKeyStore(folder) {
  const [{ key, cert }, store] = [makeCertificate(folder), join(folder, "store.p12")];
  const args = ["pkcs12", "-export", "-inkey", key, "-in", cert, "-out", store, "-passout", `pass:${STORE_PASSWORD}`];
  execFileSync("openssl", args, { stdio: "pipe" });
  return { certificate: cert, key, store };
}

/** The broker takes the tokens that its own key has signed. Gives the URL of the file that says so. */
function writeKeySet(folder, key) {
  const [file, jwk] = [join(folder, "keys.json"), createPublicKey(readFileSync(key)).export({ format: "jwk" })];
  writeFileSync(file, JSON.stringify({ keys: [{ ...jwk, kid: "one", alg: "RS256" }] }));
  return pathToFileURL(file).href;
}

/** Starts an empty broker on loopback, with a plain listener, one with SASL over TLS, one that wants a certificate, and one behind `front`. */
export async function startKafka({ isTuned = false } = {}) {
  const jars = join(await installKafka(), "*");
  const folder = mkdtempSync(join(tmpdir(), "lakekit-kafka-"));
  const files = makeKeyStore(folder);
  const [plain, sasl, mutual, controller] = [await freePort(), await freePort(), await freePort(), await freePort()];
  const fronted = await freePort();
  const front = await startFront(fronted);
  const keySet = writeKeySet(folder, files.key);
  const loginModule = "org.apache.kafka.common.security";
  const settings = `
    process.roles=broker,controller
    node.id=1
    listeners=PLAINTEXT://127.0.0.1:${plain},SASL_SSL://127.0.0.1:${sasl},SSL://127.0.0.1:${mutual},FRONTED://127.0.0.1:${fronted},CONTROLLER://127.0.0.1:${controller}
    advertised.listeners=PLAINTEXT://127.0.0.1:${plain},SASL_SSL://localhost:${sasl},SSL://localhost:${mutual},FRONTED://${front.brokers}
    controller.listener.names=CONTROLLER
    listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,FRONTED:PLAINTEXT,CONTROLLER:PLAINTEXT
    controller.quorum.voters=1@127.0.0.1:${controller}
    log.dirs=data
    auto.create.topics.enable=false
    offsets.topic.replication.factor=1
    offsets.topic.num.partitions=1
    transaction.state.log.replication.factor=1
    transaction.state.log.min.isr=1
    transaction.state.log.num.partitions=1
    group.initial.rebalance.delay.ms=0
    group.min.session.timeout.ms=500
    ssl.keystore.type=PKCS12
    ssl.keystore.location=store.p12
    ssl.keystore.password=${STORE_PASSWORD}
    ssl.truststore.type=PEM
    ssl.truststore.location=cert.pem
    listener.name.ssl.ssl.client.auth=required
    sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512,OAUTHBEARER
    connections.max.reauth.ms=3600000
    sasl.oauthbearer.jwks.endpoint.url=${keySet}
    sasl.oauthbearer.expected.audience=${AUDIENCE}
    sasl.oauthbearer.clock.skew.seconds=0
    sasl.oauthbearer.jwt.validator.class=${loginModule}.oauthbearer.BrokerJwtValidator
    listener.name.sasl_ssl.oauthbearer.sasl.server.callback.handler.class=${loginModule}.oauthbearer.OAuthBearerValidatorCallbackHandler
    listener.name.sasl_ssl.oauthbearer.sasl.jaas.config=${loginModule}.oauthbearer.OAuthBearerLoginModule required;
    listener.name.sasl_ssl.plain.sasl.jaas.config=${loginModule}.plain.PlainLoginModule required user_${LOGIN.username}="${LOGIN.password.replace('"', '\\\\"')}";
    listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=${loginModule}.scram.ScramLoginModule required;`;
  writeFileSync(join(folder, "broker.properties"), settings);
  const java = (...args) => ["-Xmx768m", ...QUICK_JVM.slice(isTuned ? 1 : 0), "-cp", jars, ...args];
  execFileSync("java", java(...FORMAT), { cwd: folder, stdio: "pipe" });
  const start = () =>
    startJava(
      java(`-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=${keySet}`, "kafka.Kafka", "broker.properties"),
      folder,
      plain,
    );
  let end = await start();
  return {
    brokers: `127.0.0.1:${plain}`,
    saslBrokers: `localhost:${sasl}`,
    mutualBrokers: `localhost:${mutual}`,
    front,
    ...files,
    java,
    async crashAndRestart() {
      await end();
      end = await start();
    },
    async stop() {
      front.stop();
      await end();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
