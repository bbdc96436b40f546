import { LakeError, unsupported } from "../base/lake-error.ts";
import { remember } from "../base/remember.ts";
import { Expiring } from "./http/expiring.ts";
import type { HttpRequest, HttpResponse } from "./http/message.ts";
import { send } from "./http/send.ts";
import { familyOf } from "./location.ts";
import type { Bucket, Call, Connect, ObjectName, ObjectService } from "./object-service.ts";
import { encodeKey } from "./remote-file.ts";
import { Settings } from "./settings.ts";
import type { StorageConfig, VendedProperties } from "./storage-config.ts";

const EXPIRY_PROPERTY = /token-expires-at/;

function parseName(location: string): ObjectName {
  const [, bucket, key = ""] = /^[^:]+:\/\/([^/]+)(?:\/(.*))?$/s.exec(location) ?? [];
  if (!bucket) throw new LakeError("invalid-argument", "this location names no bucket", { file: location });
  // Here too, since not every request has the key in its path.
  encodeKey(key);
  return { bucket, key };
}

function expiryOf({ expires, properties }: VendedProperties): number {
  const stated = Object.entries(properties).filter(([name]) => EXPIRY_PROPERTY.test(name));
  return expires ?? Math.min(...stated.map(([, time]) => Number(time) || Infinity));
}

/** A scheme has several spellings, and a prefix may be no more than the start of one. */
function covers(prefix: string, location: string): boolean {
  if (!prefix.includes("://")) return location.startsWith(prefix) || prefix === familyOf(location);
  const rest = (text: string): string => text.slice(text.indexOf("://"));
  return familyOf(prefix) === familyOf(location) && `${rest(location)}/`.startsWith(rest(prefix));
}

interface Connection {
  readonly settings: Settings;
  readonly service: ObjectService;
  /** Drops the vended properties that it was made from. */
  readonly renew: (() => void) | undefined;
}

/** A location's bucket and key, and the way to send it requests. */
export interface Reached {
  readonly endpoint: string;
  readonly bucket: Bucket;
  readonly key: string;
  readonly call: Call;
}

/** Finds the endpoint and credentials for each location of one kind of store, and keeps them fresh. */
export class BucketAccess {
  readonly #home: string;
  readonly #config: StorageConfig;
  readonly #connect: Connect;
  readonly #vended: Expiring<readonly VendedProperties[]> | undefined;
  readonly #services = new WeakMap<object, Promise<ObjectService>>();

  constructor(home: string, config: StorageConfig, connect: Connect) {
    const { vend } = config;
    this.#home = home;
    this.#config = config;
    this.#connect = connect;
    this.#vended =
      vend &&
      new Expiring(async () => {
        const value = await vend();
        return { value, expires: Math.min(...value.map(expiryOf)) };
      });
  }

  async reach(location: string, signal: AbortSignal | undefined): Promise<Reached> {
    if (familyOf(location) !== familyOf(this.#home))
      throw unsupported(`a table in ${familyOf(this.#home)}: storage cannot have files anywhere else`, location);
    const name = parseName(location);
    const { settings, service } = await this.#connection(location);
    const bucket = service.bucket(name.bucket);
    const call: Call = (request, options = {}) => {
      let renew: (() => void) | undefined;
      let renewed = false;
      const authorize = async (unsigned: HttpRequest): Promise<HttpRequest> => {
        const current = await this.#connection(location);
        if (current.service.endpoint !== service.endpoint)
          throw new LakeError("io", "the store's endpoint changed with its credentials", { retryable: true });
        const signed = await current.service.bucket(name.bucket).authorize(unsigned);
        renew = current.renew ?? signed.renew;
        return signed.request;
      };
      const retryIf = (response: HttpResponse): boolean => {
        if (options.retryIf?.(response) || bucket.retryIf?.(response)) return true;
        if (renewed || !renew || !bucket.isDenial(response)) return false;
        renewed = true;
        renew();
        return true;
      };
      return send(request, { ...settings.patience, ...options, signal, authorize, retryIf, followRedirects: false });
    };
    return { endpoint: service.endpoint, bucket, key: name.key, call };
  }

  async #connection(location: string): Promise<Connection> {
    const all = await this.#vended?.get();
    const [vended] = (all ?? [])
      .filter(({ prefix }) => covers(prefix, location))
      .sort((left, right) => right.prefix.length - left.prefix.length);
    if (!vended && this.#config.refusal) throw unsupported(this.#config.refusal, location);
    const settings = new Settings(vended?.properties ?? {}, this.#config.properties ?? {});
    const service = remember(this.#services, vended ?? this, () =>
      this.#connect(settings, parseName(this.#home).bucket, this.#config.sign),
    );
    return { settings, service: await service, renew: vended && (() => this.#vended!.reject(all!)) };
  }
}
