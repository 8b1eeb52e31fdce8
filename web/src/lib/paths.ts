export const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);
export const parentOf = (path: string) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));
export const joinPath = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);

export function extensionOf(path: string) {
  return /.\.([^.]+)$/.exec(baseName(path))?.[1]?.toLowerCase() ?? "";
}

/** The workspace file that a link or image in Markdown names, or undefined if it points anywhere else. */
export function workspacePath(href: string, folder = ""): string | undefined {
  // A "#" or "?" is part of the name, unless it follows the extension.
  const local = href.replace(/^(sandbox:|file:\/\/)/, "").replace(/(\.\w+)[?#].*/s, "$1");
  if (!local || /^([a-z][a-z\d+.-]*:|\/\/|[#?])/i.test(local)) return undefined;
  const names = local.startsWith("/") ? [] : folder.split("/").filter(Boolean);
  for (const name of decoded(local.replace(/^\/workspace\//, "")).split("/")) {
    if (name === "..") {
      if (names.pop() === undefined) return undefined;
    } else if (name && name !== ".") {
      names.push(name);
    }
  }
  return names.join("/") || undefined;
}

/** A place in one of a project's documents. With neither number, its start. */
export interface CitedPlace {
  document: string;
  part?: number;
  page?: number;
}

/** What a link such as `/project/fees.pdf#page=2` cites. */
export function citedPlace(href: string): CitedPlace | undefined {
  const [, path, unit, number] = /^\/project\/(.+?)(?:#(part|page)=(\d{1,9}))?$/s.exec(href) ?? [];
  return path ? { document: decoded(path), ...(unit && { [unit]: Number(number) }) } : undefined;
}

function decoded(path: string) {
  try {
    return decodeURIComponent(path);
  } catch {
    // A bare "%" is part of the name.
    return path;
  }
}

/** "data.csv", or "data (2).csv" if that is taken. */
export function freeName(name: string, taken: Set<string>) {
  let free = name;
  for (let number = 2; taken.has(free); number++) free = name.replace(/(?<=.)(\.[^.]*)?$/, ` (${number})$1`);
  return free;
}
