import { render, type VNode } from "preact";
import { useAnswer } from "./ask.ts";
import { CatalogTree } from "./catalog-tree.tsx";
import { Answered } from "./parts.tsx";
import { usePlace } from "./place.ts";
import { SqlTab } from "./sql-tab.tsx";
import { TablePage } from "./table-page.tsx";

function Page(): VNode {
  const place = usePlace();
  return (
    <Answered asking={useAnswer("lake", {})}>
      {({ isCatalog, start }) => (
        <div class={isCatalog ? "page with-catalog" : "page"}>
          {isCatalog && <CatalogTree table={place.table} />}
          {isCatalog && !place.table ? (
            <>
              <header>
                <h1>Catalog</h1>
                <span class="faint">Choose a table, or query any of them by its full name.</span>
              </header>
              <main>
                <SqlTab place={place} />
              </main>
            </>
          ) : (
            <TablePage key={place.table} place={{ state: start, ...place }} />
          )}
        </div>
      )}
    </Answered>
  );
}

render(<Page />, document.body);
