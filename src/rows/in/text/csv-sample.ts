// The first records of a CSV file, cut by a delimiter that may turn out to be the wrong one.

const SAMPLE_CELLS = 20_000;
const SAMPLE_RECORDS = 50;

export interface Line {
  readonly cells: string[];
  readonly line: number;
  readonly nextLine: number;
  readonly end: number;
  /** Up to the last cell that is not empty. */
  readonly extent: number;
  /** A space follows every delimiter but those before empty or quoted cells. */
  readonly isSpaced: boolean;
  readonly isQuoted: boolean;
}

/** The records that are not empty, up to the first that cannot be read, from line `from` on. */
export function sampleOf(head: string, isWhole: boolean, delimiter: string, from: number): Line[] {
  const mark = `\\x${delimiter.charCodeAt(0).toString(16).padStart(2, "0")}`;
  const spaces = delimiter === " " ? "" : " *";
  const cell = new RegExp(`(?:${spaces}"([^"]*(?:""[^"]*)*)"${spaces}|([^${mark}\r\n]*))(${mark}|\r\n?|\n|$)`, "y");
  const lines: Line[] = [];
  let line = 1;
  for (const ends = /\r\n?|\n|$/g; line < from && cell.lastIndex < head.length; line++) {
    ends.exec(head);
    cell.lastIndex = ends.lastIndex;
  }
  for (let seen = 0; cell.lastIndex < head.length && (seen < SAMPLE_CELLS || lines.length < SAMPLE_RECORDS); ) {
    const [start, cells] = [cell.lastIndex, [] as string[]];
    let isQuoted = true;
    let isSpaced = delimiter !== " ";
    for (let ending = delimiter; ending === delimiter; seen++) {
      const [written, quoted, bare, end] = cell.exec(head)!;
      isQuoted &&= bare === undefined;
      isSpaced &&= cells.length === 0 || !bare || written.startsWith(" ");
      cells.push(quoted?.replaceAll('""', '"') ?? bare!);
      ending = end!;
    }
    const end = cell.lastIndex;
    if (end === head.length && !isWhole) break;
    const nextLine = line + (head.slice(start, end).match(/\r\n?|\n/g)?.length ?? 0);
    const extent = cells.findLastIndex((text) => text.trim() !== "") + 1;
    if (extent > 0) lines.push({ cells, line, nextLine, end, extent, isSpaced, isQuoted });
    line = nextLine;
  }
  return lines;
}

/** The lines that have the commonest number of cells. The greater number wins a draw. */
export function bodyOf(lines: readonly Line[]): Line[] {
  const groups = new Map<number, Line[]>();
  for (const line of lines) groups.get(line.cells.length)?.push(line) ?? groups.set(line.cells.length, [line]);
  const width = ([first]: Line[]): number => first!.cells.length;
  return [...groups.values()].sort((a, b) => b.length - a.length || width(b) - width(a))[0] ?? [];
}
