// How AG Grid shows a sheet. It draws only the rows and columns in sight, and asks for blocks as they are scrolled to.
import {
  CellStyleModule,
  type ColDef,
  type GridOptions,
  type IHeaderComp,
  type IHeaderParams,
  InfiniteRowModelModule,
  ModuleRegistry,
  RowApiModule,
  RowStyleModule,
  ScrollApiModule,
  themeQuartz,
} from "ag-grid-community";
import type { Cell, SheetHead } from "../answers.ts";
import { isNumberType, oneLine } from "./format.ts";
import { STYLE_NONCE } from "./style-nonce.ts";

export type Row = readonly Cell[];

const ROW_PIXELS = 26;
const CHARACTER_PIXELS = 7.3;
const PADDING_PIXELS = 20;
const WIDEST_CHARACTERS = 44;

ModuleRegistry.registerModules([
  InfiniteRowModelModule,
  CellStyleModule,
  RowStyleModule,
  ScrollApiModule,
  RowApiModule,
]);

const theme = themeQuartz.withParams({
  browserColorScheme: "inherit",
  backgroundColor: "var(--paper)",
  foregroundColor: "var(--ink)",
  accentColor: "var(--accent)",
  borderColor: "var(--line)",
  headerBackgroundColor: "var(--ground)",
  fontFamily: "inherit",
  fontSize: 12,
  dataFontSize: 12,
  cellHorizontalPadding: 8,
  wrapperBorderRadius: 4,
});

class Heading implements IHeaderComp {
  readonly #element = document.createElement("div");

  init({ displayName, type }: IHeaderParams & { type: string }): void {
    const line = (tag: string, textContent: string) => Object.assign(document.createElement(tag), { textContent });
    this.#element.append(line("strong", oneLine(displayName)), line("span", type));
    this.#element.className = isNumberType(type) ? "heading number" : "heading";
    this.#element.title = `${displayName} ${type}`;
  }

  getGui(): HTMLElement {
    return this.#element;
  }

  refresh(): boolean {
    return false;
  }
}

export function rowNumbers(rows: number): ColDef<Row> {
  return {
    colId: "number",
    headerName: "#",
    headerClass: "ag-right-aligned-header",
    pinned: "left",
    resizable: false,
    cellClass: "number faint",
    width: rows.toLocaleString("en").length * CHARACTER_PIXELS + PADDING_PIXELS,
    valueGetter: ({ node }) => ((node?.rowIndex ?? 0) + 1).toLocaleString("en"),
  };
}

/** A column's id is its number. */
export function columnsOf({ columns, first }: SheetHead): ColDef<Row>[] {
  return columns.map(({ name, type }, at) => {
    const lengths = [name.length + 1, Math.min(type.length, 16), ...first.map((row) => row[at]?.length ?? 4)];
    return {
      colId: String(at),
      headerName: name,
      headerComponent: Heading,
      headerComponentParams: { type },
      width: Math.min(Math.max(...lengths) + 1, WIDEST_CHARACTERS) * CHARACTER_PIXELS + PADDING_PIXELS,
      valueGetter: ({ data }) => data?.[at],
      valueFormatter: ({ value }) => (value === null ? "null" : oneLine(value ?? "")),
      cellClass: isNumberType(type) ? "value number" : "value",
      cellClassRules: { null: ({ value }) => value === null },
    };
  });
}

export const COMMON_OPTIONS: GridOptions<Row> = {
  theme,
  styleNonce: STYLE_NONCE,
  rowModelType: "infinite",
  rowHeight: ROW_PIXELS,
  headerHeight: 42,
  maxBlocksInCache: 30,
  // A drag passes over many blocks that nobody will see.
  blockLoadDebounceMillis: 30,
  animateRows: false,
  // Tab leaves the grid, and the arrow keys move within it.
  tabToNextCell: () => false,
  tabToNextHeader: () => false,
};
