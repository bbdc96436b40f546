import { autocompletion, ifNotIn } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { SQLDialect } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { STYLE_NONCE } from "./style-nonce.ts";

const KEYWORDS =
  "select distinct from where group by having order asc desc limit offset with as join inner left right full cross on using union intersect except all values and or not in is between like ilike exists case when then else end cast over partition filter interval unnest rollup cube explain analyze";
const NAME_PARTS = /"(?:[^"]|"")*"|[^."]+/g;
const DIALECT = SQLDialect.define({ keywords: KEYWORDS });

const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.typeName], color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.number, tags.bool, tags.null], color: "var(--warning)" },
  { tag: tags.comment, color: "var(--faint)" },
]);

interface EditorOptions {
  /** The tables, columns and functions to offer. It is asked each time, since they are learned later. */
  names(): readonly string[];
  run(): void;
  onChange(text: string): void;
}

/** Tab is left to the browser, so the keyboard can always leave the editor. */
export function createEditor(parent: HTMLElement, { names, run, onChange }: EditorOptions): EditorView {
  const complete = ifNotIn(["String", "LineComment", "BlockComment"], (context) => {
    const { from, text } = context.matchBefore(/\w*/)!;
    const words = new Set([
      ...names().flatMap((name) => name.match(NAME_PARTS) ?? []),
      ...KEYWORDS.toUpperCase().split(" "),
    ]);
    return text || context.explicit ? { from, options: Array.from(words, (label) => ({ label })) } : null;
  });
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
      DIALECT.language,
      syntaxHighlighting(COLOURS),
      placeholder("SELECT * FROM namespace.table"),
      autocompletion({ override: [complete], icons: false }),
      lineNumbers(),
      history(),
    ],
  });
}

export function setText(editor: EditorView, insert: string): void {
  const { doc } = editor.state;
  if (doc.toString() !== insert) editor.dispatch({ changes: { from: 0, to: doc.length, insert } });
}
