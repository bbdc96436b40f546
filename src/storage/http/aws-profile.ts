import { platform } from "#platform";

/** A profile's settings, from AWS's `config` and `credentials` files. A browser has none. */
export async function readAwsProfile(profile: string | undefined): Promise<Map<string, string | undefined>> {
  const profiles = await platform.awsProfiles();
  return new Map(Object.entries(profiles[profile || platform.environment().AWS_PROFILE || "default"] ?? {}));
}

/** The endpoint that the environment or the profile sets for a service, in the order of AWS's own clients. */
export async function awsEndpoint(service: string, profile: string | undefined): Promise<string | undefined> {
  const variables = platform.environment();
  if (variables.AWS_IGNORE_CONFIGURED_ENDPOINT_URLS?.toLowerCase() === "true") return undefined;
  const given = variables[`AWS_ENDPOINT_URL_${service.toUpperCase()}`] || variables.AWS_ENDPOINT_URL;
  if (given) return given;
  const saved = await readAwsProfile(profile);
  if (saved.get("ignore_configured_endpoint_urls")?.toLowerCase() === "true") return undefined;
  const services = saved.has("services") ? await readAwsProfile(`services.${saved.get("services")}`) : undefined;
  return services?.get(`${service}.endpoint_url`) ?? saved.get("endpoint_url");
}

export function awsHost(service: string, region: string): string {
  return `https://${service}.${region}.amazonaws.com${region.startsWith("cn-") ? ".cn" : ""}`;
}
