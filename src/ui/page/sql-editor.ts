import { autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { PostgreSQL, sql } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { STYLE_NONCE } from "./style-nonce.ts";

const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName], color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--warning)" },
  { tag: tags.comment, color: "var(--faint)" },
]);

interface EditorOptions {
  /** For completion: the table as a query spells it, and its columns. */
  readonly table: string | undefined;
  readonly columns: readonly string[];
  run(): void;
  onChange(text: string): void;
}

/** Tab is left to the browser, so the keyboard can always leave the editor. */
export function createEditor(parent: HTMLElement, { table, columns, run, onChange }: EditorOptions): EditorView {
  const names = table ? { schema: { [table]: columns }, defaultTable: table } : {};
  const onRunKey = (): boolean => {
    run();
    return true;
  };
  return new EditorView({
    parent,
    extensions: [
      EditorView.cspNonce.of(STYLE_NONCE),
      EditorView.contentAttributes.of({ "aria-label": "Query" }),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && onChange(state.doc.toString())),
      EditorView.lineWrapping,
      keymap.of([{ key: "Mod-Enter", run: onRunKey }, ...defaultKeymap, ...historyKeymap]),
      sql({ dialect: PostgreSQL, upperCaseKeywords: true, ...names }),
      syntaxHighlighting(COLOURS),
      placeholder("SELECT * FROM namespace.table"),
      autocompletion(),
      lineNumbers(),
      history(),
    ],
  });
}

export function setText(editor: EditorView, insert: string): void {
  const { doc } = editor.state;
  if (doc.toString() !== insert) editor.dispatch({ changes: { from: 0, to: doc.length, insert } });
}
