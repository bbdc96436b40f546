import type { VNode } from "preact";
import type { Answers } from "../answers.ts";
import { useAnswer } from "./ask.ts";
import { Counted } from "./chart.tsx";
import { formatCount } from "./format.ts";
import { Answered, Facts } from "./parts.tsx";
import { linkTo } from "./place.ts";

const COUNTS = ["rows", "nulls", "distinct"];

function Profile({ pin, column }: { pin: string; column: string }): VNode {
  const profile = useAnswer("profile", { pin, column });
  return (
    <div id="profile" class="stack">
      <section>
        <h2 class="mono">{column}</h2>
        <Answered asking={profile}>
          {({ facts }) => (
            <Facts
              facts={facts.map(([name, text]) => [name, COUNTS.includes(name) ? formatCount(Number(text)) : text])}
            />
          )}
        </Answered>
        {profile.isWaiting && (
          <button type="button" onClick={profile.cancel}>
            Cancel
          </button>
        )}
      </section>
      {!!profile.answer?.histogram.length && <Counted title="Spread" kind="bar" bars={profile.answer.histogram} />}
      {!!profile.answer?.commonest.length && <Counted title="Commonest values" bars={profile.answer.commonest} />}
    </div>
  );
}

function Evolution({ pin }: { pin: string }): VNode {
  return (
    <section id="evolution">
      <h2>How the schema evolved</h2>
      <Answered asking={useAnswer("evolution", { pin })}>
        {(steps) =>
          steps.toReversed().map(({ state, changes }) => (
            <div key={state}>
              <a class="mono" href={linkTo({ state })}>
                {state || "now"}
              </a>
              <ul>
                {changes.map((change) => (
                  <li key={change}>{change}</li>
                ))}
              </ul>
            </div>
          ))
        }
      </Answered>
    </section>
  );
}

export function ColumnsTab(props: {
  pin: string;
  presentPin: string;
  fields: Answers["state"]["fields"];
  column: string | undefined;
}): VNode {
  const { pin, fields, column: chosen } = props;
  return (
    <div class="panels">
      <div class="stack">
        <section id="schema">
          <table>
            <thead>
              <tr>
                <th>Column</th>
                <th>Type</th>
                <th class="number">Id</th>
              </tr>
            </thead>
            <tbody>
              {fields.map(({ column, type, nullable, id, doc, hasProfile }) => (
                <tr key={column} class={column === chosen ? "chosen" : undefined}>
                  <td class="mono">{hasProfile ? <a href={linkTo({ column })}>{column}</a> : column}</td>
                  <td>
                    {type}
                    {!nullable && ", required"}
                    {doc && <p class="faint">{doc}</p>}
                  </td>
                  <td class="number faint">{id}</td>
                </tr>
              ))}
            </tbody>
          </table>
        </section>
        <Evolution pin={props.presentPin} />
      </div>
      {chosen ? <Profile pin={pin} column={chosen} /> : <p class="faint">Choose a column to see what it holds.</p>}
    </div>
  );
}
