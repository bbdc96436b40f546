import { createGrid, type GridApi, type IGetRowsParams } from "ag-grid-community";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Problem, SheetHead } from "../answers.ts";
import { ask } from "./ask.ts";
import { CellDialog, type CellPlace } from "./cell-dialog.tsx";
import { COMMON_OPTIONS, columnsOf, type Row, rowNumbers } from "./grid-options.ts";
import { Failure } from "./parts.tsx";

interface GridProps {
  readonly head: SheetHead;
  /** Until it is known, only the first block can be seen. */
  readonly rows: number | undefined;
  readonly firstRow?: number;
  readonly onScrolled?: (firstRow: number) => void;
  readonly onHeading?: (column: number) => void;
  readonly rowClass?: (row: Row) => string;
}

/** Give it the sheet's id as its key, so that each sheet gets a new one. */
export function Grid(props: GridProps): VNode {
  const { head, rows } = props;
  const { sheet, first, blockRows } = head;
  const [box, api, latest] = [useRef<HTMLDivElement>(null), useRef<GridApi<Row>>(null), useRef(props)];
  const [problem, setProblem] = useState<Problem>();
  const [opened, open] = useState<CellPlace>();
  latest.current = props;

  useLayoutEffect(() => {
    const controller = new AbortController();
    async function getRows({ startRow, successCallback, failCallback }: IGetRowsParams): Promise<void> {
      try {
        const question = { sheet, offset: String(startRow), count: String(blockRows) };
        const block = startRow === 0 ? first : await ask("block", question, controller.signal);
        successCallback([...block], latest.current.rows ?? first.length);
      } catch (error) {
        if (controller.signal.aborted) return;
        setProblem(error as Problem);
        failCallback();
      }
    }
    const placeOf = (row: number | null, id = ""): CellPlace | undefined =>
      row !== null && /^\d/.test(id) ? { sheet, row: String(row), column: id } : undefined;
    const onHeading = (id: string): unknown => /^\d/.test(id) && latest.current.onHeading?.(Number(id));
    const copy = (place: CellPlace): Promise<void> =>
      ask("cell", place).then(({ text }) => navigator.clipboard.writeText(text ?? ""), setProblem);
    api.current = createGrid<Row>(box.current!, {
      ...COMMON_OPTIONS,
      columnDefs: [rowNumbers(rows ?? first.length), ...columnsOf(head)],
      defaultColDef: {
        sortable: false,
        suppressMovable: true,
        cellDataType: false,
        suppressHeaderKeyboardEvent({ event, column }) {
          if (event.key === "Enter") onHeading(column.getUniqueId());
          return event.key === "Enter";
        },
      },
      cacheBlockSize: blockRows,
      datasource: { getRows },
      getRowClass: ({ data }) => data && props.rowClass?.(data),
      onColumnHeaderClicked: ({ column }) => column.isColumn && onHeading(column.getId()),
      onCellDoubleClicked: ({ rowIndex, column }) => open(placeOf(rowIndex, column.getId())),
      onCellKeyDown(pressed) {
        const { key, ctrlKey, metaKey } = pressed.event as KeyboardEvent;
        const place = placeOf(pressed.rowIndex, "column" in pressed ? pressed.column.getId() : "");
        if (key === "Enter") open(place);
        else if (place && key === "c" && (ctrlKey || metaKey)) void copy(place);
      },
      onBodyScrollEnd({ api }) {
        const topmost = api.getFirstDisplayedRowIndex();
        latest.current.onScrolled?.(topmost > 0 ? topmost + api.getGridOption("rowBuffer")! : 0);
      },
    });
    return () => {
      controller.abort();
      api.current!.destroy();
    };
  }, []);

  useEffect(() => {
    if (rows === undefined) return;
    const grid = api.current!;
    grid.setGridOption("columnDefs", [rowNumbers(rows), ...columnsOf(head)]);
    grid.setRowCount(rows, true);
    if (props.firstRow && rows > 0) grid.ensureIndexVisible(Math.min(props.firstRow, rows - 1), "top");
  }, [rows]);

  const retry = (): void => {
    setProblem(undefined);
    api.current!.refreshInfiniteCache();
  };
  return (
    <>
      {problem && <Failure problem={problem} retry={retry} />}
      <div class="grid">
        <div ref={box} />
      </div>
      {opened && (
        <CellDialog place={opened} column={head.columns[Number(opened.column)]!} close={() => open(undefined)} />
      )}
    </>
  );
}
