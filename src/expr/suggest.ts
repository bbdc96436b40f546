/** Edits, where swapping two neighbours counts as one. */
function distance(left: string, right: string): number {
  const rows = [Array.from({ length: right.length + 1 }, (_, at) => at)];
  for (let i = 1; i <= left.length; i++) {
    const [row, above] = [[i], rows[i - 1]!];
    for (let j = 1; j <= right.length; j++) {
      const isSwap = left[i - 1] === right[j - 2] && left[i - 2] === right[j - 1] && i > 1;
      const changed = isSwap ? rows[i - 2]![j - 2]! + 1 : above[j - 1]! + Number(left[i - 1] !== right[j - 1]);
      row.push(Math.min(changed, above[j]! + 1, row[j - 1]! + 1));
    }
    rows.push(row);
  }
  return rows[left.length]![right.length]!;
}

const LONGEST_NAME = 100;

/** The end of a message about an unknown name, or nothing if no known one is close. */
export function suggestion(given: string, known: Iterable<string>): string {
  let best = { name: "", edits: Math.floor(given.length / 3) + 1 };
  for (const name of given.length > LONGEST_NAME ? [] : known) {
    if (Math.abs(name.length - given.length) >= best.edits) continue;
    const edits = distance(given.toLowerCase(), name.toLowerCase());
    if (edits < best.edits) best = { name, edits };
  }
  return best.name && `; did you mean ${best.name}?`;
}
