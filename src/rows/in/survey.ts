import {
  type DataType,
  isNested,
  type NestedType,
  NULL,
  type PrimitiveType,
  STRING,
  typeName,
} from "../../base/data-type.ts";
import { childrenOf, type Field, mapOf } from "../../base/field.ts";
import { LIMITS } from "../../base/limits.ts";
import { Trait } from "../../columns/kernels/trait.ts";
import { commonType } from "./common-type.ts";
import { byKeys, NameIndex } from "./match-names.ts";
import { Misfit, showValue } from "./misfit.ts";
import { Profile } from "./profile.ts";
import { elementsOf, isRecord } from "./value-adder.ts";

/** Objects whose keys are data would otherwise give a column for each. */
export const MAX_INPUT_FIELDS = 10_000;

const ITEM_NAMES = { list: ["element"], map: ["key", "value"] } as const;

type Kind = NestedType["kind"] | "primitive";

/** Gathers what the parts of an input show of one field, by types or by values. The root stands for the rows. */
export class Survey {
  readonly name: string;
  readonly profile = new Profile();
  /** The table's field of this name. */
  readonly known: Field | undefined;
  readonly #path: readonly Survey[];
  readonly #total: { fields: number };
  readonly #index: NameIndex;
  /** By their place in the index, which starts with the table's own, seen or not. */
  readonly #children = new Map<number, Survey>();
  readonly #membersFor = byKeys((keys) => this.members(keys));
  #kind: Kind | undefined;
  #declared: DataType | undefined;
  #offered: PrimitiveType | undefined;
  #observed = false;
  #declarations = 0;
  #requirements = 0;

  constructor(name: string, known: Field | undefined, parent?: Survey) {
    this.name = name;
    this.known = known;
    this.#path = parent ? [...parent.#path, this] : [];
    this.#total = parent ? parent.#total : { fields: -1 };
    this.#index = new NameIndex(known ? childrenOf(known) : []);
    if (this.#path.length > LIMITS.nestingDepth) {
      throw new Misfit(this.#path.slice(0, 1), `is nested deeper than ${LIMITS.nestingDepth} levels`);
    }
    if (++this.#total.fields > MAX_INPUT_FIELDS && !known) {
      throw new Misfit(this.#path, `is past the limit of ${MAX_INPUT_FIELDS} fields; declare such objects as maps`);
    }
  }

  /** The children of these names, which untyped input has. */
  members(names: readonly string[]): Survey[] {
    this.#observed = true;
    return this.#childrenNamed(names);
  }

  /** Takes in the children's fields, from typed input. */
  declare(fields: readonly Field[]): void {
    this.#declarations++;
    for (const [at, child] of this.#childrenNamed(fields.map((field) => field.name)).entries()) {
      child.#declareField(fields[at]!);
    }
  }

  /** Takes in a child that a folder's name gives. Its type counts only if the files and the table give none. */
  offer(name: string, type: PrimitiveType): void {
    const child = this.#childrenNamed([name])[0]!;
    const isOther = child.#offered !== undefined && child.#offered !== type;
    child.#offered = isOther ? STRING : type;
  }

  /** Takes in a JavaScript value. */
  observe(value: unknown): void {
    const { type = NULL } = this.known ?? {};
    if (value === null || value === undefined || (isNested(type) && type.variant)) return;
    // Where the table has the field, a value of the wrong kind is refused when it is written.
    if (!isNested(type) && (this.profile.observe(value) || type.kind !== "null")) {
      this.#settle("primitive", value);
    } else if (value instanceof Map || (type.kind === "map" && isRecord(value))) {
      const [key, item] = this.#items("map", value);
      for (const entry of value instanceof Map ? value : Object.entries(value)) {
        key!.observe(entry[0]);
        item!.observe(entry[1]);
      }
    } else if (isRecord(value) && type.kind !== "list") {
      this.#settle("struct", value);
      const keys = Object.keys(value).filter((key) => value[key] !== undefined);
      for (const [at, member] of this.#membersFor(keys).entries()) member.observe(value[keys[at]!]);
    } else if (elementsOf(value) && (type.kind === "list" || type.kind === "null")) {
      const [element] = this.#items("list", value);
      for (const item of elementsOf(value)!) element!.observe(item);
    } else if (!this.known) throw new Misfit(this.#path, `holds ${showValue(value)}, which no column can`);
  }

  /** The children that the input has, in the order of their first appearance. */
  fields(): Field[] {
    return [...this.#children.values()].map((child) => {
      const { name, known } = child;
      const declared = child.#declared !== undefined;
      const required = declared
        ? !this.#observed && child.#requirements === this.#declarations
        : known?.nullable === false;
      return { key: 0, name, type: child.#type(), nullable: !required && !(this.#kind === "map" && name === "key") };
    });
  }

  #childrenNamed(names: readonly string[]): Survey[] {
    const known = this.known ? childrenOf(this.known) : [];
    return this.#index.match(names, this.#path).map((found, source) => {
      const at = found < 0 ? this.#index.add(names[source]!) : found;
      const child = this.#children.get(at) ?? new Survey(known[at]?.name ?? names[source]!, known[at], this);
      this.#children.set(at, child);
      return child;
    });
  }

  #itemNames(kind: "list" | "map"): readonly string[] {
    return this.known?.type.kind === kind ? childrenOf(this.known).map((child) => child.name) : ITEM_NAMES[kind];
  }

  #items(kind: "list" | "map", value: unknown): Survey[] {
    this.#settle(kind, value);
    return this.#membersFor(this.#itemNames(kind));
  }

  #settle(kind: Kind, value: unknown, shown?: string): void {
    this.#kind ??= kind;
    if (this.#kind === kind) return;
    const before = this.#kind === "primitive" ? "single values" : `${this.#kind}s`;
    const found = shown ?? showValue(value);
    throw new Misfit(this.#path, `holds ${found} here, but ${before} before; only a variant column holds both`);
  }

  #declareField({ type, nullable }: Field): void {
    if (!nullable) this.#requirements++;
    const before = this.#declared ?? NULL;
    if (type.kind !== "null") this.#settle(isNested(type) ? type.kind : "primitive", undefined, typeName(type));
    if (isNested(type)) {
      const names = type.kind === "struct" ? [] : this.#itemNames(type.kind);
      this.declare(type.children.map((child, at) => ({ ...child, name: names[at] ?? child.name })));
    }
    if (isNested(type) || isNested(before)) this.#declared = isNested(before) ? before : type;
    else this.#declared = commonType(before, type) ?? this.#disagree(before, type);
  }

  /** The table's type settles what the parts leave open, since each value is then converted to it. */
  #disagree(before: PrimitiveType, type: PrimitiveType): DataType {
    if (this.known) return this.known.type;
    throw new Misfit(this.#path, `is of type ${typeName(type)} here, but ${typeName(before)} before`);
  }

  #type(): DataType {
    const given = this.#declared ?? this.known?.type;
    if (given && isNested(given) && (given.variant || this.#children.size === 0)) return given;
    const kind = this.#kind ?? "primitive";
    if (kind !== "primitive") {
      // Parquet has no struct without fields.
      return this.#children.size > 0 ? { kind, children: this.fields() } : mapOf(this.profile.type, this.profile.type);
    }
    if (!given) return (!(this.profile.traits & Trait.Kinds) && this.#offered) || this.profile.type;
    const widened = this.profile.widen(given as PrimitiveType);
    return this.known || this.profile.traits === 0 ? widened : (commonType(widened, this.profile.type) ?? widened);
  }
}
