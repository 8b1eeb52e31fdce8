import { memo } from "react";
import { t } from "@/i18n";
import { CopyButton } from "@/ui/Button";
import { type Line, useHighlighted } from "./highlight";

interface CodeProps {
  code: string;
  language: string;
}

export function CodeBlock({ code, language }: CodeProps) {
  return (
    <div className="figure overflow-hidden rounded-xl border bg-sunken">
      <div className="flex items-center justify-between pt-1 pr-1 pl-4">
        <span className="truncate text-faint text-xs">{language}</span>
        <CopyButton text={code} label={t("markdown.copyCode")} />
      </div>
      <pre className="overflow-x-auto px-4 pb-3.5 text-sm leading-[1.65]" tabIndex={0}>
        <Code code={code} language={language} />
      </pre>
    </div>
  );
}

export function Code({ code, language }: CodeProps) {
  const coloured = useHighlighted(code, language);
  return (
    <code>
      {code.split("\n").map((text, index) => (
        <CodeLine key={index} text={text} line={coloured[index]} />
      ))}
    </code>
  );
}

const CodeLine = memo(({ text, line }: { text: string; line?: Line }) => {
  const known = line && text.startsWith(line.text) ? line : undefined;
  return (
    <span className="block">
      {known?.runs.map(([style, run], index) =>
        style ? (
          <span key={index} className={style}>
            {run}
          </span>
        ) : (
          run
        ),
      )}
      {`${text.slice(known?.text.length)}\n`}
    </span>
  );
});
