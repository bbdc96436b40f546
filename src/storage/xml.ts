// The replies of S3, Azure and STS.
import { parse } from "txml/txml";
import { decodeUtf8 } from "../base/bytes.ts";

/** An element, or a whole document. */
export interface Xml {
  readonly children: readonly (XmlElement | string)[];
}

export interface XmlElement extends Xml {
  readonly tagName: string;
  readonly attributes: Readonly<Record<string, string | null>>;
}

/** A reply that is not XML, such as a proxy's error page, is a document with nothing in it. */
export function parseXml(body: Uint8Array): Xml {
  try {
    return { children: parse(decodeUtf8(body), { decodeEntities: true, keepWhitespace: true, selfClosingTags: [] }) };
  } catch {
    return { children: [] };
  }
}

/** The outermost elements of this name, at any depth, up to so many. */
export function elementsOf({ children }: Xml, name: string, most = Infinity, found: XmlElement[] = []): XmlElement[] {
  for (const child of children) {
    if (typeof child === "string" || found.length >= most) continue;
    if (child.tagName === name) found.push(child);
    else elementsOf(child, name, most, found);
  }
  return found;
}

/** The text of the first element of this name, unless that is empty. */
export function textOf(xml: Xml, name: string): string | undefined {
  return elementsOf(xml, name, 1)[0]?.children.join("") || undefined;
}

export function escapeXml(text: string): string {
  return text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
}

/** What an `Error` document says. */
export function describeXmlError(xml: Xml): string {
  return [textOf(xml, "Code"), textOf(xml, "Message")?.split("\n")[0]].filter(Boolean).join(": ");
}
