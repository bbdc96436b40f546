import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { useAnswer } from "./ask.ts";
import { Answered } from "./parts.tsx";

type Chosen = { table: string | undefined };

/** A namespace is listed only once it is opened, since a catalog may have thousands. */
function Namespace({ name, label, table }: Chosen & { name: string; label: string }): VNode {
  const [choice, choose] = useState<boolean>();
  const isOpen = choice ?? table?.startsWith(`${name}.`) ?? false;
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => choose(currentTarget.open)}>
      <summary>{label}</summary>
      {isOpen && <Contents name={name} table={table} />}
    </details>
  );
}

function Contents({ name, table }: Chosen & { name: string }): VNode {
  return (
    <Answered asking={useAnswer("namespace", { name })}>
      {({ namespaces, tables }) => (
        <ul>
          {namespaces.map((inner) => (
            <li key={`${inner.name}.`}>
              <Namespace {...inner} table={table} />
            </li>
          ))}
          {tables.map(({ name, label }) => (
            <li key={name}>
              <a
                class="table-link"
                href={`#${new URLSearchParams({ table: name })}`}
                aria-current={name === table ? "page" : undefined}
              >
                {label}
              </a>
            </li>
          ))}
          {namespaces.length + tables.length === 0 && <li class="faint">Empty</li>}
        </ul>
      )}
    </Answered>
  );
}

export function CatalogTree({ table }: Chosen): VNode {
  return (
    <nav id="catalog" aria-label="Catalog">
      <h2>
        <a href="#table=">Catalog</a>
      </h2>
      <Contents name="" table={table} />
    </nav>
  );
}
