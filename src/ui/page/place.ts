// The address holds the whole view, so reload, Back and a link in another tab all show the same.
import { useEffect, useState } from "preact/hooks";

const PARTS = ["table", "state", "tab", "where", "row", "column", "sql", "show", "chart", "x", "y"] as const;

export type Place = Readonly<Partial<Record<(typeof PARTS)[number], string | undefined>>>;

export function currentPlace(): Place {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** The address of this view with some parts changed. A part that is `undefined` is left out. */
export function linkTo(changes: Place): string {
  const place: Place = { ...currentPlace(), row: undefined, ...changes };
  return `#${new URLSearchParams(PARTS.flatMap((part) => (place[part] === undefined ? [] : [[part, place[part]]])))}`;
}

/** With `isPassing`, Back does not stop at the view that is left. */
export function go(changes: Place, isPassing = false): void {
  location[isPassing ? "replace" : "assign"](linkTo(changes));
}

/** Notes in the address what the page already shows. */
export function note(changes: Place): void {
  history.replaceState(null, "", linkTo(changes));
}

export function usePlace(): Place {
  const [place, setPlace] = useState(currentPlace);
  useEffect(() => {
    const update = (): void => setPlace(currentPlace());
    addEventListener("hashchange", update);
    return () => removeEventListener("hashchange", update);
  }, []);
  return place;
}
