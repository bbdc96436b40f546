import { platform } from "#platform";
import { LakeError, unsupported } from "../../base/lake-error.ts";
import type { Connect } from "../object-service.ts";
import { parseEndpoint, Settings } from "../settings.ts";
import { AzureContainer } from "./azure-container.ts";
import { type Authorize, byIdentity, bySas, bySharedKey, byToken } from "./azure-credentials.ts";

/** In OneLake the container is a workspace, whose name may have underscores. */
const AUTHORITY = /^([a-z0-9$][\w-]*)(?:@(([a-z0-9-]+)\.(?:dfs|blob)\.([a-z0-9.-]+)))?$/i;
/** Credentials that name no account go to these clouds only, unless an endpoint is set. */
const CLOUDS = /^(core\.(windows\.net|usgovcloudapi\.net|chinacloudapi\.cn)|fabric\.microsoft\.com)$/;
const ACCOUNT_NAME = ["adls.account-name", "adls.auth.shared-key.account.name"];
const ACCOUNT_KEY = ["adls.account-key", "adls.auth.shared-key.account.key"];

interface Account {
  readonly name: string;
  readonly cloud: string;
}

function parseAuthority(authority: string, fallback: string | undefined): Account & { container: string } {
  const [, container, , name = fallback, cloud = "core.windows.net"] = AUTHORITY.exec(authority.toLowerCase()) ?? [];
  if (!container || !name || !/^[a-z0-9-]+$/.test(name))
    throw new LakeError(
      "invalid-argument",
      "write an Azure location as abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PATH",
    );
  return { container, name, cloud };
}

/** A connection string, as the properties that mean the same. */
function parseConnectionString(text = ""): Settings {
  const pairs = text.split(";").map((pair) => /^([^=]*)=?(.*)$/s.exec(pair)!);
  const parts = new Map(pairs.map(([, name, value]) => [name!.trim().toLowerCase(), value]));
  return new Settings({
    "adls.account-name": parts.get("accountname"),
    "adls.account-key": parts.get("accountkey"),
    "adls.sas-token": parts.get("sharedaccesssignature"),
    "adls.endpoint": parts.get("blobendpoint"),
  });
}

function fromEnvironment(): Settings {
  const variables = platform.environment();
  return new Settings({
    "adls.account-name": variables.AZURE_STORAGE_ACCOUNT_NAME || variables.AZURE_STORAGE_ACCOUNT,
    "adls.account-key": variables.AZURE_STORAGE_ACCOUNT_KEY || variables.AZURE_STORAGE_KEY,
    "adls.sas-token": variables.AZURE_STORAGE_SAS_TOKEN,
  });
}

/** The spellings of a property that is for one account. */
function forAccount(property: string, { name, cloud }: Account): string[] {
  return [`${name}.dfs.${cloud}`, `${name}.blob.${cloud}`, name].map((host) => `${property}.${host}`);
}

function credentialsIn(source: Settings, account: Account): Authorize | undefined {
  const [sas, key, token] = [source.text("adls.sas-token"), source.text(...ACCOUNT_KEY), source.text("adls.token")];
  if (sas) return bySas(sas);
  if (key) return bySharedKey(account.name, key);
  if (token) return byToken(token);
  return source.text("adls.client-secret") ? byIdentity(source) : undefined;
}

function configuredEndpoint(source: Settings, { name }: Account): string | undefined {
  const whole = source.text("adls.endpoint");
  if (whole) return parseEndpoint(whole, "the Azure endpoint");
  const authority = source.text("adls.blob-storage-authority");
  if (!authority) return undefined;
  const rest = authority.startsWith(".") ? name + authority : `${authority}/${name}`;
  return parseEndpoint(`${source.text("adls.blob-storage-scheme") ?? "https"}://${rest}`, "the Azure endpoint");
}

/** Only the account that was opened gets credentials that name none. Any other needs a token of its own. */
export const connectAzure: Connect = async (settings, homeAuthority) => {
  const given = [settings, parseConnectionString(settings.text("adls.connection-string"))];
  const ambient = [parseConnectionString(platform.environment().AZURE_STORAGE_CONNECTION_STRING), fromEnvironment()];
  const defaultName = [...given, ...ambient].map((source) => source.text(...ACCOUNT_NAME)).find(Boolean);
  const home = parseAuthority(homeAuthority, defaultName);
  // Java's key for an account's endpoint is called a connection string.
  const javaEndpoint = (account: Account): string | undefined =>
    settings.text(...forAccount("adls.connection-string", account));
  const ownEndpoint = (account: Account): string => {
    const set = javaEndpoint(account);
    if (set) return parseEndpoint(set, "the Azure endpoint");
    if (CLOUDS.test(account.cloud)) return `https://${account.name}.blob.${account.cloud}`;
    throw unsupported(`${account.cloud} is not one of Azure's clouds; to use it, set the storage option adls.endpoint`);
  };
  const sources = [...given, ...ambient].filter((source) => (source.text(...ACCOUNT_NAME) ?? home.name) === home.name);
  const endpoint = sources.map((source) => configuredEndpoint(source, home)).find(Boolean) ?? ownEndpoint(home);
  const isAnonymous = settings.flag("adls.anon", "anonymous");
  let general: Authorize | undefined;
  return {
    endpoint,
    bucket(authority) {
      const account = parseAuthority(authority, home.name);
      const isHome = account.name === home.name && account.cloud === home.cloud;
      const base = `${isHome ? endpoint : ownEndpoint(account)}/${account.container}`;
      if (isAnonymous) return new AzureContainer(base, undefined);
      const sas = settings.text(...forAccount("adls.sas-token", account));
      if (sas) return new AzureContainer(base, bySas(sas));
      if (!isHome)
        throw unsupported(
          `this file is in another account than its table; set the storage option adls.sas-token.${account.name}`,
        );
      for (const source of sources) general ??= credentialsIn(source, home);
      general ??= byIdentity(settings);
      return new AzureContainer(base, general);
    },
  };
};
