import { platform } from "#platform";
import { LakeError, messageOf } from "../../base/lake-error.ts";

/**
 * Gets credentials through a cloud vendor's own package, which is an optional peer. `otherwise` says how to do
 * without it. Only the first line of its error is kept, and no cause, since those hold requests with their secrets.
 */
export async function vendorCredentials<Package, T>(
  { vendor, name, otherwise }: { vendor: string; name: string; otherwise: string },
  use: (loaded: Package) => Promise<T>,
): Promise<T> {
  const loaded = await platform.loadPackage(name);
  if (!loaded) {
    const install = platform.files ? `; for any other kind of credentials, run "npm install ${name}"` : "";
    throw new LakeError("unauthorized", `there are no ${vendor} credentials; ${otherwise}${install}`);
  }
  try {
    return await use(loaded as Package);
  } catch (error) {
    const [said] = messageOf(error).split("\n");
    throw new LakeError("unauthorized", `there are no ${vendor} credentials (${said}); ${otherwise}`);
  }
}
