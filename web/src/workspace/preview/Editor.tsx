import { HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { c, cpp, java, kotlin } from "@codemirror/legacy-modes/mode/clike";
import { css } from "@codemirror/legacy-modes/mode/css";
import { go } from "@codemirror/legacy-modes/mode/go";
import { javascript, json, typescript } from "@codemirror/legacy-modes/mode/javascript";
import { python } from "@codemirror/legacy-modes/mode/python";
import { r } from "@codemirror/legacy-modes/mode/r";
import { rust } from "@codemirror/legacy-modes/mode/rust";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { standardSQL } from "@codemirror/legacy-modes/mode/sql";
import { toml } from "@codemirror/legacy-modes/mode/toml";
import { html, xml } from "@codemirror/legacy-modes/mode/xml";
import { yaml } from "@codemirror/legacy-modes/mode/yaml";
import { EditorState } from "@codemirror/state";
import { EditorView, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { minimalSetup } from "codemirror";
import { useEffect, useEffectEvent, useRef } from "react";
import { extensionOf } from "@/lib/paths";

// biome-ignore format: a table
const modes = new Map(Object.entries({
  c, h: c, cpp, hpp: cpp, java, kt: kotlin, css, go, json, r, toml, html, htm: html, xml, svg: xml, yaml, yml: yaml,
  js: javascript, mjs: javascript, cjs: javascript, jsx: javascript, ts: typescript, tsx: typescript,
  py: python, rs: rust, sh: shell, bash: shell, sql: standardSQL,
}));

const colours = HighlightStyle.define([
  { tag: [tags.comment, tags.meta], class: "hljs-comment" },
  { tag: [tags.keyword, tags.tagName], class: "hljs-keyword" },
  { tag: [tags.string, tags.regexp], class: "hljs-string" },
  { tag: [tags.number, tags.atom, tags.bool], class: "hljs-number" },
  { tag: [tags.definition(tags.variableName), tags.attributeName], class: "hljs-title" },
  { tag: [tags.typeName, tags.standard(tags.variableName)], class: "hljs-type" },
]);

const look = EditorView.theme({
  "&": { height: "100%", fontSize: "var(--text-sm)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--font-mono)", lineHeight: "1.65", fontVariantLigatures: "none" },
  ".cm-content": { padding: "12px 0" },
  ".cm-gutters": { background: "var(--color-page)", color: "var(--color-faint)", border: "none", padding: "0 8px" },
  ".cm-cursor": { borderColor: "var(--color-ink)" },
  ".cm-selectionBackground": { background: "color-mix(in srgb, var(--color-accent) 22%, transparent) !important" },
});

interface EditorProps {
  path: string;
  text: string;
  /** Without it, the text can only be read. */
  onChange?: (text: string) => void;
}

export default function Editor({ path, text, onChange }: EditorProps) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(undefined);
  const shown = useRef(text);
  const changed = useEffectEvent((text: string) => onChange?.(text));
  const readOnly = !onChange;
  // CodeMirror would make every line end alike. A file that mixes them keeps each as it is.
  const mixesLineEnds = useRef(false);
  mixesLineEnds.current ||= text.includes("\r");
  const exact = mixesLineEnds.current;

  useEffect(() => {
    const mode = modes.get(extensionOf(path));
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: shown.current,
      extensions: [
        minimalSetup,
        EditorState.readOnly.of(readOnly),
        exact ? EditorState.lineSeparator.of("\n") : [],
        lineNumbers(),
        look,
        syntaxHighlighting(colours),
        mode ? StreamLanguage.define(mode) : [],
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": path, tabindex: "0" }),
        EditorView.updateListener.of(({ docChanged, state, transactions }) => {
          if (!docChanged || transactions.some((transaction) => transaction.isUserEvent("reload"))) return;
          shown.current = state.doc.toString();
          changed(shown.current);
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [path, readOnly, exact]);

  useEffect(() => {
    if (text === shown.current) return;
    shown.current = text;
    view.current?.dispatch({
      changes: { from: 0, to: view.current.state.doc.length, insert: text },
      userEvent: "reload",
    });
  }, [text]);

  return <div ref={parent} className="min-h-0 flex-1" />;
}
