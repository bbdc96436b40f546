import { isNested, type PrimitiveType } from "../../base/data-type.ts";
import { type FieldPath, leafOf, pathName } from "../../base/field.ts";
import { corrupt } from "../../base/lake-error.ts";
import { type Scalar, tupleKey, type Value } from "../../base/scalar.ts";
import type { Filter } from "../../expr/filter.ts";
import { type ColumnStats, constantStats, prune } from "../../expr/prune.ts";
import type { AvroField } from "../../files/codecs/avro-schema.ts";
import type { FieldSummary } from "./manifest.ts";
import type { PartitionField } from "./metadata.ts";
import { parseTransform, type Transform } from "./transforms.ts";
import { decodeBound, partitionValueReader } from "./values.ts";

export type FindField = (id: number) => FieldPath | undefined;

/** A partition field whose transform is understood. */
interface BoundField {
  readonly at: number;
  readonly key: number;
  readonly transform: Transform;
  readonly isIdentity: boolean;
}

/** What one file's partition tuple means. */
export interface TupleReader {
  prune(filter: Filter, tuple: readonly unknown[]): Filter;
  /** The values of identity fields, by their source's key. */
  constants(tuple: readonly unknown[]): Map<number, Value>;
  /** In the order of the spec, and null where the transform is not understood. */
  values(tuple: readonly unknown[]): (Scalar | null)[];
  /** Equal exactly for the same spec and values. */
  key(tuple: readonly unknown[]): string;
  describe(tuple: readonly unknown[]): [string, string | null][];
}

function pruneBy(
  filter: Filter,
  fields: readonly BoundField[],
  statsOf: (field: BoundField) => ColumnStats | undefined,
): Filter {
  return fields.reduce((rest, field) => prune(rest, (key) => (key === field.key ? statsOf(field) : undefined)), filter);
}

export function describeSpec(fields: readonly PartitionField[], findField: FindField): string[] {
  return fields
    .filter(({ transform }) => transform !== "void")
    .map(({ sourceId, transform, name }) => {
      const path = sourceId === undefined ? undefined : findField(sourceId);
      const source = path ? pathName(path) : name;
      const [, kind = transform, argument] = /^(\w+)\[(\d+)\]$/.exec(transform) ?? [];
      return kind === "identity" ? source : `${kind}(${argument ? `${argument}, ` : ""}${source})`;
    });
}

/** One partition spec, bound to a schema. */
export class Partitioning {
  readonly isUnpartitioned: boolean;
  readonly specId: number;
  readonly #spec: readonly PartitionField[];
  readonly #bound: readonly BoundField[];
  /** Those whose source filters will mention. */
  readonly #filtered: readonly BoundField[];

  constructor(specId: number, spec: readonly PartitionField[], findField: FindField, keys: readonly number[]) {
    this.specId = specId;
    this.#spec = spec;
    this.isUnpartitioned = spec.every(({ transform }) => transform === "void");
    this.#bound = spec.flatMap(({ sourceId, transform: text }, at) => {
      const path = sourceId === undefined ? undefined : findField(sourceId);
      const transform =
        path && !isNested(leafOf(path).type) && parseTransform(text, leafOf(path).type as PrimitiveType);
      return transform ? [{ at, key: sourceId!, transform, isIdentity: text === "identity" }] : [];
    });
    this.#filtered = this.#bound.filter(({ key }) => keys.includes(key));
  }

  /** By a manifest's summary of each partition field. */
  pruneManifest(filter: Filter, summaries: readonly FieldSummary[] | undefined): Filter {
    if (summaries?.length !== this.#spec.length) return filter;
    return pruneBy(filter, this.#filtered, ({ at, transform }) => {
      const { contains_null, contains_nan, lower_bound, upper_bound } = summaries[at] ?? {};
      const [lower, upper] = [lower_bound, upper_bound].map((bound) => decodeBound(bound, transform.resultType));
      // Missing bounds should mean that all values are null, but some writers just leave them out.
      const range = lower === undefined || upper === undefined ? {} : transform.invert(lower, upper);
      return { ...range, nulls: contains_null === false ? "none" : undefined, noNaN: contains_nan === false };
    });
  }

  /** For the tuples of a manifest whose `partition` struct has these fields. */
  tupleReader(stored: readonly AvroField[]): TupleReader {
    const spec = this.#spec;
    // Version 1 writers did not keep partition field ids stable, but the order is that of the spec.
    const byId = spec.map(({ fieldId }) => stored.findIndex(({ id }) => id === fieldId));
    const places = byId.includes(-1) ? spec.map((_, at) => at) : byId;
    if (places.some((place) => place >= stored.length))
      throw corrupt(`the manifest's partition values do not fit partition spec ${this.specId}`);
    const readers = new Map(
      this.#bound.map(({ at, transform }) => [
        at,
        partitionValueReader(stored[places[at]!]!.type, transform.resultType, spec[at]!.name),
      ]),
    );
    const partitionValue = ({ at }: BoundField, tuple: readonly unknown[]): Scalar | null =>
      readers.get(at)!(tuple[places[at]!]);
    const identities = this.#bound.filter((field) => field.isIdentity);
    return {
      prune: (filter, tuple) =>
        pruneBy(filter, this.#filtered, (field) => {
          const value = partitionValue(field, tuple);
          return value === null || field.isIdentity
            ? constantStats(value)
            : { ...field.transform.invert(value, value), nulls: "none" };
        }),
      constants: (tuple) => new Map(identities.map((field) => [field.key, partitionValue(field, tuple)])),
      values: (tuple) => places.map((place, at) => readers.get(at)?.(tuple[place]) ?? null),
      key: (tuple) => `${this.specId}:${tupleKey(places.map((place) => tuple[place]))}`,
      describe: (tuple) =>
        spec.flatMap(({ name, transform }, at): [string, string | null][] => {
          const [field, raw] = [this.#bound.find((bound) => bound.at === at), tuple[places[at]!] ?? null];
          if (transform === "void") return [];
          return [
            [name, raw === null ? null : field ? field.transform.show(partitionValue(field, tuple)!) : tupleKey([raw])],
          ];
        }),
    };
  }
}
