// A key that nobody reads is only named at start, unless leaving it out would weaken security or change the rows.
import type { Config } from "./config.ts";

const STORE = "^(iceberg\\.(catalog|hadoop)|delta\\.storage)\\.(.*\\.)?";
const UNSAFE: readonly (readonly [RegExp, string])[] = [
  [
    new RegExp(`${STORE}(sse|cse|kms|[\\w-]*(encryption|decryption|kms-key))\\b`, "i"),
    "files would not be encrypted as it asks; make that the bucket's default, and remove the key",
  ],
  [new RegExp(`${STORE}acl\\b`, "i"), "files would not get the access rights that it asks for"],
  [
    new RegExp(`${STORE}(assume-role|assumed\\.role|role-arn|impersonate|lakeformation)`, "i"),
    "the sink would act under another identity than the one that it names",
  ],
  [/(^|\.)interceptor\.classes$/, "an interceptor may change, decrypt or drop records"],
  [/\.converter\.rule\.executors(\.|$)/, "a rule may change, decrypt or drop records"],
  [
    /^(producer|admin)\.override\.(bootstrap\.servers|security\.protocol)$/,
    "dead letters go over the consumer's connection, which is another",
  ],
];

/** Values that ask for nothing, or only watch. */
const HARMLESS = /^(none|false|io\.confluent\.monitoring\.clients\.interceptor\.\w+|)$/i;

export function refuseUnsafeKeys(config: Config): void {
  const values = config.all(() => false);
  for (const key of config.unread()) {
    const consequence = UNSAFE.find(([pattern]) => pattern.test(key))?.[1];
    const [, own] = /^(?:producer|admin)\.override\.(.*)/.exec(key) ?? [];
    const isConsumers = own !== undefined && values[key] === (values[`consumer.${own}`] ?? values[own]);
    if (consequence && !isConsumers && !HARMLESS.test(values[key]!.trim()))
      config.fail(key, `is not supported, and cannot be passed over: ${consequence}`);
  }
}
