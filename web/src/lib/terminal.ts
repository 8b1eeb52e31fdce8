// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour and cursor codes
const CODES = /\x1b\[[\d;?]*[A-Za-z]/g;

export const withoutTerminalCodes = (text: string) => text.replace(CODES, "");
