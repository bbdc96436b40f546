import type { VNode } from "preact";
import type { Answers } from "../answers.ts";
import type { Asking } from "./ask.ts";
import { formatCount } from "./format.ts";
import { Answered, CopyButton } from "./parts.tsx";
import { linkTo } from "./place.ts";

type Advised = { advice: Answers["state"]["advice"] };

const hasError = ({ findings }: Answers["check"]): boolean => findings.some(({ severity }) => severity === "error");

type Summarised = Advised & { check: Answers["check"] | undefined };

function verdictOf({ check, advice }: Summarised): [style: string, word: string] | undefined {
  if (check?.findings.length) return hasError(check) ? ["error", "damaged"] : ["warning", "warnings"];
  if (advice) return ["warning", "compact"];
  return check && ["good", "sound"];
}

/** The tab's title, which tells from any other tab whether to look. */
export function HealthBadge(props: Summarised): VNode {
  const [style, word] = verdictOf(props) ?? [];
  return <>Health {word && <span class={`tag ${style}`}>{word}</span>}</>;
}

export function Advice({ advice }: Advised): VNode | null {
  return advice ? (
    <section class="advice">
      <p class="warning">Worth compacting: {advice.reason}.</p>
      <div class="controls">
        <code>{advice.command}</code>
        <CopyButton text={advice.command} />
      </div>
    </section>
  ) : null;
}

function Findings({ check, isDeep }: { check: Answers["check"]; isDeep: boolean }): VNode {
  const { findings, more, files, soundState } = check;
  return (
    <section>
      {findings.length === 0 && (
        <p class="good">{`${formatCount(files, "data file")} checked${isDeep ? ", with every row" : ""}: all is sound.`}</p>
      )}
      {hasError(check) && soundState !== null && (
        <p>
          The newest sound state: <a href={linkTo({ state: soundState })}>{soundState}</a>
        </p>
      )}
      {findings.map(({ severity, file, message, remedy }) => (
        <div key={file + message} class="finding">
          <p class={severity}>
            <strong>{severity}:</strong> {message}
          </p>
          <p class="mono">{file}</p>
          <p class="faint">{remedy}</p>
        </div>
      ))}
      {more > 0 && <p>And {formatCount(more)} more; lakekit check lists them all.</p>}
    </section>
  );
}

export function HealthTab(
  props: Advised & { check: Asking<Answers["check"]>; isDeep: boolean; checkDeeply(): void },
): VNode {
  const { check, advice, isDeep, checkDeeply } = props;
  return (
    <>
      <Advice advice={advice} />
      <Answered asking={check}>{(answer) => <Findings check={answer} isDeep={isDeep} />}</Answered>
      <div class="controls">
        <button type="button" onClick={check.isWaiting ? check.cancel : isDeep ? check.again : checkDeeply}>
          {check.isWaiting ? "Cancel" : "Check every row"}
        </button>
      </div>
    </>
  );
}
