import { Square, SquareCheck } from "lucide-react";
import type { MarkedToken, Token } from "marked";
import { Fragment, lazy, memo, type ReactNode, useEffect, useMemo, useState } from "react";
import { t } from "@/i18n";
import { Boundary } from "@/ui/Boundary";
import { CodeBlock } from "./CodeBlock";
import type { ExtraToken } from "./extras";
import { showTabs } from "./fences";
import { Growing } from "./Growing";
import { Image, Link } from "./Links";
import type { MathToken } from "./math";
import { GrowingParser, loadMarkCloser, parse } from "./parse";
import { Table } from "./Table";

const Formula = lazy(() => import("./Formula"));
const Diagram = lazy(() => import("./Diagram"));

interface MarkdownProps {
  text: string;
  /** More text is on its way. */
  live?: boolean;
}

/** Tokens become React elements, so no HTML that a model wrote reaches the page. */
export const Markdown = memo(function Markdown(props: MarkdownProps) {
  return (
    <div className="prose">
      <Boundary fallback={<p className="whitespace-pre-wrap">{props.text}</p>}>
        <Blocks {...props} />
      </Boundary>
    </div>
  );
});

function Blocks({ text, live }: MarkdownProps) {
  const [parser] = useState(() => new GrowingParser());
  const [closesMarks, setClosesMarks] = useState(false);
  useEffect(() => void (live && loadMarkCloser().then(() => setClosesMarks(true))), [live]);
  const tokens = useMemo(() => (live ? parser.parse(text) : parse(text)), [parser, text, live, closesMarks]);
  return tokens.map((token, index) => <Block key={index} token={token} live={!!live && index === tokens.length - 1} />);
}

const Block = memo(({ token, live }: { token: Token; live: boolean }) => render(token, live));

const all = (tokens: Token[]) => tokens.map((token, index) => <Fragment key={index}>{render(token, false)}</Fragment>);

function render(any: Token, live: boolean): ReactNode {
  const token = any as MarkedToken | MathToken | ExtraToken;
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{all(token.tokens)}</p>;
    case "heading": {
      const Heading = `h${token.depth}` as "h1";
      return <Heading>{all(token.tokens)}</Heading>;
    }
    case "blockquote":
      return <blockquote>{all(token.tokens)}</blockquote>;
    case "list": {
      const items = token.items.map((item, index) => <li key={index}>{all(item.tokens)}</li>);
      return token.ordered ? <ol start={token.start || 0}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox": {
      const Box = token.checked ? SquareCheck : Square;
      return (
        <Box
          role="img"
          aria-hidden={false}
          aria-label={t(token.checked ? "markdown.done" : "markdown.toDo")}
          className="task"
        />
      );
    }
    case "table":
      return <Table table={token} show={all} />;
    case "code": {
      const language = token.lang?.split(/[\s:{]/)[0]?.toLowerCase() ?? "";
      const code = <CodeBlock code={showTabs(token.text)} language={language} />;
      if (language !== "mermaid" || live) return code;
      return (
        <Boundary fallback={code}>
          <Diagram source={showTabs(token.text)} code={code} />
        </Boundary>
      );
    }
    case "math":
    case "mathBlock":
      return (
        <Boundary fallback={<span className="text-faint">{token.text}</span>}>
          <Formula source={token.text} display={token.display} />
        </Boundary>
      );
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "strong":
    case "em":
    case "del":
      return <token.type>{all(token.tokens)}</token.type>;
    case "tag":
      return <token.name>{all(token.tokens)}</token.name>;
    case "details":
      return (
        <details open={token.open} className="figure">
          <summary>{token.summary.length > 0 ? all(token.summary) : t("markdown.details")}</summary>
          {all(token.tokens)}
        </details>
      );
    case "footnote":
      return (
        <p role="note" className="my-1 text-base text-soft">
          <sup>[{token.label}]</sup> {all(token.tokens)}
        </p>
      );
    case "footnoteMark":
      return <sup>[{token.label}]</sup>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return (
        <Link href={token.href} text={token.text}>
          {all(token.tokens)}
        </Link>
      );
    case "image":
      return <Image href={token.href} alt={token.text} />;
    case "html":
      if (/^<br\s*\/?>\s*$/i.test(token.raw)) return <br />;
      return token.block ? <p className="whitespace-pre-wrap">{token.raw.trimEnd()}</p> : token.raw;
    case "escape":
      return token.text;
    case "text":
      return token.tokens ? all(token.tokens) : <Growing text={decodeEntities(showTabs(token.raw))} />;
    default:
      return token.raw;
  }
}

function decodeEntities(text: string) {
  return text.replace(/&#?\w{1,32};/g, (entity) => {
    return new DOMParser().parseFromString(`<body>${entity}`, "text/html").body.textContent ?? entity;
  });
}
