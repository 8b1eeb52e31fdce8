/** Fenced code, line by line, for what must be known before the text is parsed. */

const OPENING = /^([ \t>]*(?:(?:[-*+]|\d{1,9}[.)]) +)?)(`{3,}(?=[^`]*$)|~{3,})/;

/** A noncharacter, which the parser does not take for indentation. */
const TAB = "\ufdd0";

interface Fence {
  /** Where its opening line begins. */
  start: number;
  /** What its lines begin with, because of the lists and quotations around it. */
  indent: string;
  marks: string;
}

/** Visits each line with the fence that it lies inside. Returns the fence that is still open at the end. */
function scan(text: string, visit?: (line: string, inside?: Fence) => void): Fence | undefined {
  let open: Fence | undefined;
  let start = 0;
  for (const line of text.split("\n")) {
    const bare = line.replace(/^[ \t>]+/, "").trimEnd();
    const closes = open && bare.startsWith(open.marks) && /^(`+|~+)$/.test(bare);
    visit?.(line, closes ? undefined : open);
    const [, lead = "", marks] = (!open && OPENING.exec(line)) || [];
    if (marks) open = { start, indent: lead.replace(/[^\t>]/g, " "), marks };
    else if (closes) open = undefined;
    start += line.length + 1;
  }
  return open;
}

/** Where the fence begins that the text does not close. */
export const openFence = (text: string): number | undefined => scan(text)?.start;

/** Inside a list the parser turns tabs into spaces, which breaks a Makefile. `showTabs` puts them back. */
export function hideTabs(text: string): string {
  if (!text.includes("\t")) return text;
  const lines: string[] = [];
  scan(text, (line, inside) => {
    const indent = inside?.indent ?? "";
    const code = line.startsWith(indent) ? line.slice(indent.length) : line;
    const belongs = indent && (code !== line || line.startsWith("\t"));
    lines.push(belongs ? indent + code.replaceAll("\t", TAB) : line);
  });
  return lines.join("\n");
}

export const showTabs = (text: string): string => text.replaceAll(TAB, "\t");
