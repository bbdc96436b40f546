/** Two letters at least, so that a Windows drive is not taken for one. */
const SCHEME = /^([a-z][a-z0-9+.-]+):\//i;

export function schemeOf(location: string): string | undefined {
  return SCHEME.exec(location)?.[1]?.toLowerCase();
}

export function isAbsolute(location: string): boolean {
  return schemeOf(location) !== undefined || /^([a-z]:)?[\\/]/i.test(location);
}

/** Hadoop spells one local path as `/a`, `file:/a` and `file:///a`, none of them escaped. */
export function withoutFileScheme(location: string): string {
  return location.replace(/^file:(\/\/(localhost)?(?=\/))?/i, "").replace(/^\/(?=[a-z]:\/)/i, "");
}

export function withoutTrailingSlash(location: string): string {
  let end = location.length;
  while (end > 1 && location[end - 1] === "/") end--;
  return location.slice(0, end);
}

export function joinPath(folder: string, name: string): string {
  return folder.endsWith("/") ? folder + name : `${folder}/${name}`;
}

export function baseName(location: string): string {
  return location.slice(location.lastIndexOf("/") + 1);
}

export function parentOf(location: string): string {
  const slash = location.lastIndexOf("/");
  return slash < 0 ? "." : location.slice(0, Math.max(slash, 1));
}

/** Undoes percent-escapes once. A `%` that starts none stays as it is. */
export function decodePercent(text: string): string {
  if (!text.includes("%")) return text;
  return text.replace(/(%[0-9a-f]{2})+/gi, (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return escapes;
    }
  });
}

const FAMILIES = { s3: /^s3[an]?$/, gs: /^gc?s$/, abfss: /^(abfs|wasb)s?$/, https: /^https?$/ };

export type StoreFamily = keyof typeof FAMILIES;

/** The kind of remote store that a location is in, by its usual scheme. */
export function familyOf(location: string): StoreFamily | undefined {
  const scheme = schemeOf(location) ?? "";
  return (Object.keys(FAMILIES) as StoreFamily[]).find((family) => FAMILIES[family].test(scheme));
}

export function isLoopback(url: string): boolean {
  return /^https?:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(\/|$)/i.test(url);
}

/** A web address as a location: unescaped, and without the password and the query, which may be secrets. */
export function webPath(url: URL): string {
  return withoutTrailingSlash(url.origin + decodePercent(url.pathname));
}

/** One spelling for each place, where schemes have several. */
export function canonical(location: string): string {
  const family = familyOf(location);
  return family && family !== "https" ? family + location.slice(location.indexOf(":")) : withoutFileScheme(location);
}

/** Whether `location` is under `folder`, with no way back up. */
export function isInside(folder: string, location: string): boolean {
  const [prefix, path] = [joinPath(canonical(folder), ""), canonical(location)];
  return (
    path.length > prefix.length && path.startsWith(prefix) && !path.slice(prefix.length).split(/[\\/]/).includes("..")
  );
}
