// A registry's Protobuf schema, as `.proto` text or as a base64 descriptor, with all that it imports.
import protobuf from "protobufjs";
import descriptor from "protobufjs/ext/descriptor.js";
import { platform } from "../../api/extension.ts";
import type { SchemaSource } from "./registry.ts";

/** A registry lists no reference for these, because every client is meant to have them. */
const BUILT_IN = new Map([
  ["confluent.type.Decimal", "bytes value = 1; uint32 precision = 2; int32 scale = 3;"],
  ["google.type.Date", "int32 year = 1; int32 month = 2; int32 day = 3;"],
  ["google.type.TimeOfDay", "int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4;"],
  ["google.type.LatLng", "double latitude = 1; double longitude = 2;"],
  ["google.type.Money", "string currency_code = 1; int64 units = 2; int32 nanos = 3;"],
]);
const COMMON = ["any", "duration", "empty", "field_mask", "struct", "timestamp", "wrappers"];
const OPTIONS = { keepCase: true };

/** The messages in a namespace, in the order that a record's message indexes count them. */
export interface MessageTree {
  readonly name: string;
  readonly nested: readonly MessageTree[];
}

interface MessageDescriptor {
  readonly name: string;
  readonly nestedType: readonly MessageDescriptor[];
}

const treeOfDescriptor = ({ name, nestedType }: MessageDescriptor): MessageTree => ({
  name,
  nested: nestedType.map(treeOfDescriptor),
});

function treesOfText(namespace: protobuf.Namespace): MessageTree[] {
  const types = namespace.nestedArray.filter((nested) => nested instanceof protobuf.Type);
  return types.map((type) => ({ name: type.name, nested: treesOfText(type) }));
}

const isDescriptor = (text: string): boolean => /^[A-Za-z0-9+/=\s]+$/.test(text);

interface FileDescriptor {
  readonly package: string;
  readonly syntax: string;
  readonly messageType: readonly MessageDescriptor[];
  readonly enumType: readonly object[];
}

/** `Root.fromDescriptor` would resolve names before the well-known types are there. */
function addDescriptor(root: protobuf.Root, file: FileDescriptor): void {
  const namespace = file.package ? root.define(file.package) : root;
  const context = { ...OPTIONS, edition: file.syntax === "editions" ? "2023" : file.syntax };
  for (const type of file.messageType) namespace.add(protobuf.Type.fromDescriptor(type as never, context));
  for (const type of file.enumType) namespace.add(protobuf.Enum.fromDescriptor(type, context));
}

function decodeDescriptor(text: string): FileDescriptor {
  return descriptor.FileDescriptorProto.decode(platform.decodeBase64(text)) as never;
}

function topOf(text: string): MessageTree {
  if (isDescriptor(text)) {
    const file = decodeDescriptor(text);
    return { name: file.package, nested: file.messageType.map(treeOfDescriptor) };
  }
  const { root, package: name = "" } = protobuf.parse(text, OPTIONS);
  return { name, nested: treesOfText(name ? (root.lookup(name) as protobuf.Namespace) : root) };
}

function addMissing(root: protobuf.Root, name: string, make: () => protobuf.ReflectionObject): void {
  const cut = name.lastIndexOf(".");
  const namespace = root.define(name.slice(0, cut));
  if (!namespace.get(name.slice(cut + 1))) namespace.add(make());
}

/** Glue numbers a file's messages in the order of their full names, and counts the entry that each map implies. */
export function namesInGlueOrder(root: protobuf.Root, top: MessageTree): string[] {
  const namesIn = ({ nested }: MessageTree, parent: string): string[] =>
    nested.flatMap((tree) => {
      const name = `${parent}.${tree.name}`;
      const maps = (root.lookup(name) as protobuf.Type | null)?.fieldsArray.filter(({ map }) => map) ?? [];
      const entries = maps.map(
        (map) => `${name}.${map.name.replace(/(?:^|_+)(.?)/g, (_, first) => first.toUpperCase())}Entry`,
      );
      return [name, ...entries, ...namesIn(tree, name)];
    });
  return [...new Set(namesIn(top, top.name && `.${top.name}`))].sort();
}

/** `top` is named after the schema's package. */
export function loadProtobuf({ text, references }: SchemaSource): { root: protobuf.Root; top: MessageTree } {
  const texts = [...references.map((reference) => reference.text), text];
  const root = new protobuf.Root();
  for (const source of texts) {
    if (isDescriptor(source)) addDescriptor(root, decodeDescriptor(source));
    else protobuf.parse(source, root, OPTIONS);
  }
  for (const common of COMMON) {
    const types = protobuf.Root.fromJSON(protobuf.common.get(`google/protobuf/${common}.proto`)!).lookup(
      "google.protobuf",
    );
    for (const type of [...(types as protobuf.Namespace).nestedArray])
      addMissing(root, `google.protobuf.${type.name}`, () => type);
  }
  for (const [name, body] of BUILT_IN) {
    const short = name.replace(/.*\./, "");
    addMissing(root, name, () =>
      protobuf.parse(`syntax = "proto3"; message ${short} { ${body} }`, OPTIONS).root.lookupType(short),
    );
  }
  // Custom options extend descriptor.proto, which is not here, and no record holds them.
  for (const extension of [...root.deferred]) extension.parent?.remove(extension);
  root.resolveAll();
  return { root, top: topOf(text) };
}
