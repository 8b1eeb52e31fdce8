import { expect, test } from "vitest";
import { coded, parts } from "./catalogue";

/** Sources whose sentences only a model reads, or a program on the model API, or the operator at the command line. */
const NOT_FOR_THE_APP = [
  /^panel\/src\/agent\/(tools\/|gate\/rules|turn\/(prompt|title))/,
  /^panel\/src\/ops\/(backup|metrics|rescue|up|import\/(folder|open_webui\/(command|database|people)))/,
  /^panel\/src\/(features\/(skills\/usable|web\/(address|fetch|html))|store\/secrets\/rotation)/,
  /^panel\/src\/features\/(computers\/ending|mcp\/content)/,
  /^panel\/src\/(features|http)\/model_api/,
  /^panel\/src\/(net\/gateway|exec\/tunnel\/(credentials|package|questions)|agent\/(gate\/sandbox|turn\/questions))/,
  /^execd\/src\/(audit|ctl|rpc\/operator)/,
  /^proto\/advice\/src\/run/,
  /tests\.rs$/,
];

/** The beginnings of single sentences of that kind, and of those that only go to a log or another program. */
const ALSO_NOT = [
  "Reply with one JSON object",
  "Give an API token from",
  "What it left running",
  "A process has only what",
  "That process takes no input",
  "Process {} ({}) is gone",
  "Page {} is a scan",
  "Only the text of a PDF",
  "Page headers, footers",
  "The attachment {} was",
  "Some formulas have no",
  "This is the sheet",
  "A CSV file holds one",
  "Hidden cells are left",
  "Without LibreOffice, comments",
  "The workbook has a chart",
  "The job has no kind",
  "The parts of the request came",
  "The tunnel {} is",
  "No such connection is waiting",
  "There is no bundle",
  "Data came before any file",
  "{} has format {}, from a newer",
  "The workspace changed after this command",
  "The command's changes to the workspace",
  "{}: {}.",
  "The user denied this call",
  "Nobody answered within",
  "{}\n[The server was interrupted",
  "Summarise the conversation",
  "Continue exactly where",
  "Connect to {} directly",
  "{}{} was refused: this sandbox",
  "The call was cancelled by the user",
  "The tool {} {}.",
  "{} {} before it answered, so",
  "This chat is in the project",
  "Does nothing.",
  "This is a connection test.",
  "Say OK.",
  "Write down exactly what is said",
  "There is nothing at this address",
  "{} is left out.",
  "{} is left out, since",
];

const files = import.meta.glob<string>(["../../../{panel,execd,proto}/**/*.rs", "!**/build.rs"], {
  eager: true,
  query: "?raw",
  import: "default",
});

const outline = (text: string) => text.replace(/{@?\w*(:[^{}]*)?}/g, "{}");

/** A comment, a character, a raw string or a string, so that a quote inside one of them begins nothing. */
const TOKEN = /\/\/.*|'(?:\\.|[^\\])'|r(#+)"([\s\S]*?)"\1|"((?:\\[\s\S]|[^"\\])*)"/g;
const NAMES_A_THING = /(no_such|checked_line|check_length)\(\s*$/;

const literals = Object.entries(files).flatMap(([path, whole]) => {
  const source = whole.split("#[cfg(test)]\nmod tests {")[0] ?? "";
  return [...source.matchAll(TOKEN)].map(({ 2: raw, 3: plain = "", index }) => ({
    file: path.replaceAll("../", ""),
    text: outline(raw ?? plain.replace(/\\\n\s*/g, "").replace(/\\(.)/g, (_, next) => (next === "n" ? "\n" : next))),
    isName: NAMES_A_THING.test(source.slice(Math.max(0, index - 40), index)),
  }));
});

const isSentence = (text: string) => /^([A-Z][a-z ]|["`{]).* .*(\.$|\. [A-Z{])|^[A-Z][a-z]+ \w+\.$/s.test(text);

const listed = [...coded.map(([, entry]) => entry), ...parts].map(({ says }) => outline(says));

/** A sentence may be listed with some of its values filled in, if it has enough words of its own to be told by. */
function isListedAs(text: string, entry: string): boolean {
  const words = text.split(/ ?{}/);
  if (text === entry) return true;
  if (words.join("").length < 15 || !words.every((piece) => entry.includes(piece))) return false;
  return new RegExp(`^${words.map((piece) => piece.replace(/\W/g, "\\$&")).join(".*")}$`, "s").test(entry);
}

test("every sentence that the server can say to a person has a code and a translation", () => {
  const missing = literals
    .filter(({ text, isName }) => (isName || isSentence(text)) && !listed.some((entry) => isListedAs(text, entry)))
    .filter(
      ({ file, text }) =>
        !NOT_FOR_THE_APP.some((path) => path.test(file)) && !ALSO_NOT.some((start) => text.startsWith(start)),
    );
  expect(literals.length).toBeGreaterThan(listed.length);
  expect(
    missing.map(({ file, text }) => `${file}: ${text}`),
    "Add these to panel/src/http/codes",
  ).toEqual([]);
});

test("the server still says every sentence that has a code", () => {
  const said = [...new Set(literals.map(({ text }) => text))].filter((text) => text.includes(" "));
  const isSaid = (entry: string) => said.includes(entry) || said.some((text) => isListedAs(text, entry));
  // Those that are reworded come from libraries.
  const unsaid = coded.filter(([, { says, en }]) => !en && !isSaid(outline(says)));
  expect(
    unsaid.map(([code]) => code),
    "Reword or remove these in panel/src/http/codes",
  ).toEqual([]);
});
