// Decides once for each file where every field comes from.

import { isNested, type PrimitiveType, typeName } from "../../base/data-type.ts";
import { childrenOf, type Field, findByName } from "../../base/field.ts";
import { LakeError } from "../../base/lake-error.ts";
import { remember } from "../../base/remember.ts";
import type { Value } from "../../base/scalar.ts";
import { type Cast, findCast } from "../../columns/cast.ts";
import type { Conversion } from "../../columns/values.ts";
import type { DataFile } from "../../files/reader/data-file.ts";
import { type FileNode, type GroupNode, type LeafNode, leavesOf } from "../../files/reader/file-node.ts";
import { PhysicalType, physicalSteps } from "../../files/reader/physical-type.ts";
import type { JobTask } from "./job.ts";
import type { FieldMatch, MappedField, Sequence } from "./task.ts";

export interface LeafBinding {
  readonly kind: "leaf";
  readonly field: Field;
  readonly node: LeafNode;
  /** From the file's logical type to the field's, and from physical values all the way. */
  readonly cast: Cast;
  readonly steps: readonly Conversion[];
  /** Stored values below this are in Spark's old calendar. */
  readonly firstSafe: bigint | undefined;
}

export interface GroupBinding {
  readonly kind: "group";
  readonly field: Field;
  readonly node: FileNode;
  readonly children: readonly Binding[];
  /** The leaf whose levels tell where the group is null or empty. */
  readonly witness: LeafNode;
  /** Marks a variant whose `field` has the type that the file stores it as. */
  readonly shredded?: boolean;
}

export interface SequenceBinding {
  readonly kind: "sequence";
  readonly field: Field;
  readonly sequence: Sequence;
  readonly stored: LeafNode | undefined;
}

export type Binding =
  | LeafBinding
  | GroupBinding
  | SequenceBinding
  | { readonly kind: "constant"; readonly field: Field; readonly value: Value };

/** A node of the file, with the part of the name mapping that covers its children. */
interface Found {
  readonly node: FileNode;
  readonly mapping: readonly MappedField[] | undefined;
}

function mismatch(reason: string): LakeError {
  return new LakeError("schema-mismatch", reason);
}

function witnessOf(binding: Binding): LeafNode | undefined {
  return binding.kind === "leaf" ? binding.node : binding.kind === "group" ? binding.witness : undefined;
}

export class FieldBinder {
  readonly #file: DataFile;
  readonly #match: FieldMatch;
  readonly #task: Pick<JobTask, "constants" | "sequences">;
  readonly #indexes = new Map<readonly FileNode[], Map<number | string, Found[]>>();

  constructor(file: DataFile, match: FieldMatch, task: Pick<JobTask, "constants" | "sequences">) {
    this.#file = file;
    this.#match = match;
    this.#task = task;
  }

  /** Binds a top-level field. The field with the key `shallow` is bound without its children. */
  bind(field: Field, shallow?: number): Binding {
    const mapping = this.#match.by === "id" ? this.#match.mapping : undefined;
    return this.#bind(field, field.name, () => this.#find(field, this.#file.nodes, mapping), shallow);
  }

  /** The fields of one struct of the file, by id or by name. */
  #index(nodes: readonly FileNode[], mapping: readonly MappedField[] | undefined): Map<number | string, Found[]> {
    const match = this.#match;
    const index = new Map<number | string, Found[]>();
    if (match.by === "id" && !mapping && nodes.length > 0 && nodes.every((node) => node.id === undefined)) {
      throw mismatch(`the file has no field ids (for ${nodes[0]!.name} or the columns beside it), ${match.remedy}`);
    }
    for (const node of nodes) {
      const mapped = mapping?.find(({ id, names }) =>
        node.id === undefined ? names.includes(node.name) : id === node.id,
      );
      const key = match.by === "id" ? (node.id ?? mapped?.id) : node.name;
      if (key !== undefined) remember(index, key, () => []).push({ node, mapping: mapped?.fields });
    }
    return index;
  }

  #find(field: Field, nodes: readonly FileNode[], mapping: readonly MappedField[] | undefined): Found | undefined {
    const index = remember(this.#indexes, nodes, () => this.#index(nodes, mapping));
    const name = field.physicalName ?? field.name;
    const match = this.#match;
    let found = index.get(match.by === "id" ? field.id! : name);
    // Delta's hidden columns have no ids in any mode.
    if (match.by === "name" ? !match.exactly : field.id === undefined)
      found ??= findByName(nodes, name).map((node) => ({ node, mapping }));
    if (found && found.length > 1) throw mismatch(`the file has more than one column that could be ${field.name}`);
    return found?.[0];
  }

  #bind(field: Field, path: string, find: () => Found | undefined, shallow: number | undefined): Binding {
    const constant = (value: Value, cause: string): Binding => {
      if (value === null && !field.nullable) throw mismatch(`column ${path} is required, but ${cause}`);
      return { kind: "constant", field, value };
    };
    const given = this.#task.constants.get(field.key);
    if (given !== undefined) return constant(given, "the file's partition value is null");
    const sequence = this.#task.sequences?.get(field.key);
    const found = field.type.kind === "null" || sequence?.stored === false ? undefined : find();
    if (sequence) {
      const stored = found && this.#bindLeaf(field, path, found.node).node;
      if (stored && stored.physical !== PhysicalType.INT64) throw mismatch(`column ${path} is not stored as a long`);
      return { kind: "sequence", field, sequence, stored };
    }
    if (!found && this.#match.mustExist) throw mismatch(`the file lacks the column ${path}`);
    if (!found) return constant(field.initialDefault ?? null, "the file does not have it");
    const { node, mapping } = found;
    if (node.kind === "leaf" && node.type.kind === "null") return constant(null, "the file holds only nulls");
    if (node.kind === "leaf" || !isNested(field.type)) return this.#bindLeaf(field, path, node);
    if (field.type.variant && field.key !== shallow) return this.#bindVariant(field, path, node);
    if (node.kind !== field.type.kind && !(field.type.variant && node.kind === "variant"))
      throw mismatch(`column ${path} is a ${field.type.kind}, but the file has a ${node.kind}`);

    const children = (field.key === shallow ? [] : childrenOf(field)).map((child, at) => {
      const findChild = (): Found | undefined => {
        if (node.kind === "struct") return this.#find(child, node.children, mapping);
        const item = node.children[at]!;
        // Some writers call a list's element "item" in the mapping.
        const mapped = mapping?.find(({ names }) => node.kind === "list" || names.includes(item.name));
        return { node: item, mapping: mapped?.fields };
      };
      return this.#bind(child, `${path}.${child.name}`, findChild, shallow);
    });
    const witness = children.map(witnessOf).find(Boolean) ?? leavesOf(node)[0];
    return witness
      ? { kind: "group", field, node, children, witness }
      : constant(node.nullable ? null : [], "the file has no values for it");
  }

  /** The parts of a variant go by name. Delta's writers do not mark their group as one. */
  #bindVariant(field: Field, path: string, node: GroupNode): GroupBinding {
    const [metadata, value] = childrenOf(field).map(({ name }) => node.children.find((child) => child.name === name));
    if (metadata?.kind !== "leaf" || metadata.type.kind !== "binary")
      throw mismatch(`column ${path} is a variant, but the file has a ${node.kind} without binary metadata`);
    if (node.children.length > 2 || !value || value.nullable)
      return { ...(this.#bindAsStored(node, path, field) as GroupBinding), shredded: true };
    const children = [metadata, value].map((part, at) => this.#bindLeaf(childrenOf(field)[at]!, path, part));
    return { kind: "group", field, node, children, witness: metadata };
  }

  #bindAsStored(node: FileNode, path: string, own = { key: -1, name: node.name, nullable: true }): Binding {
    if (node.kind === "leaf") return this.#bindLeaf({ ...own, type: node.type }, path, node);
    const children = node.children.map((child) => this.#bindAsStored(child, path));
    const [witness] = leavesOf(node);
    if (!witness) throw mismatch(`column ${path} is a variant, but its part ${node.name} has no columns in the file`);
    const type = {
      kind: node.kind === "variant" ? "struct" : node.kind,
      children: children.map((child) => child.field),
    } as const;
    return { kind: "group", field: { ...own, type }, node, children, witness };
  }

  #bindLeaf(field: Field, path: string, node: FileNode): LeafBinding {
    const { type } = field;
    if (node.kind === "leaf" && !isNested(type)) {
      const keepsNanos = node.physical === PhysicalType.INT96 && type.kind === "timestamp" && type.unit === "ns";
      const stored: LeafNode = keepsNanos ? { ...node, type: type as PrimitiveType } : node;
      const cast = findCast(stored.type, type);
      if (cast) {
        const rebase = this.#match.proleptic ? undefined : this.#file.rebaseOf?.(stored);
        const decoding = stored.steps ?? physicalSteps(stored.physical, stored.type);
        const steps = [...decoding, ...(rebase ? [rebase.step] : []), ...cast.steps];
        return { kind: "leaf", field, node: stored, cast, steps, firstSafe: rebase?.firstSafe };
      }
    }
    throw mismatch(
      `column ${path} is of type ${typeName(type)}, but the file has ${node.kind === "leaf" ? typeName(node.type) : `a ${node.kind}`}`,
    );
  }
}
