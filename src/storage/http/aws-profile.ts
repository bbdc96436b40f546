import { platform } from "#platform";

/** A profile's settings, from AWS's `config` and `credentials` files. A browser has none. */
export async function readAwsProfile(profile: string | undefined): Promise<Map<string, string | undefined>> {
  const profiles = await platform.awsProfiles();
  return new Map(Object.entries(profiles[profile || platform.environment().AWS_PROFILE || "default"] ?? {}));
}
