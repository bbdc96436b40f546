// Random expressions of a given type. In a form, `{type}` is an expression of that type, `{=}` one of the form's own,
// `{#type}` a literal, and `{a|b}` one of those words.
import { TYPES } from "./random-tables.js";

const ANY = [
  "coalesce({=}, {=})",
  "CASE WHEN {boolean} THEN {=} ELSE {=} END",
  "CASE WHEN {boolean} THEN {=} WHEN {boolean} THEN {=} END",
  "CASE {int} WHEN 1 THEN {=} WHEN {int} THEN {=} END",
];
const ORDERED = ["nullif({=}, {=})", "{greatest|least}({=}, {=})"];
const UNIT = "{year|quarter|month|week|day|hour|minute|second}";
const ZONE = "'{America/New_York|Europe/Berlin|Asia/Kolkata|UTC}'";
const COMPARISON = "{=|<>|<|<=|>|>=}";
export const COMPARABLE = [
  "int",
  "int",
  "long",
  "decimal",
  "wide",
  "double",
  "text",
  "text",
  "date",
  "timestamp",
  "boolean",
  "tiny",
  "float",
  "time",
  "uuid",
  "blob",
];

/** These give the same value in any engine, and seldom fail on usual values. */
const TAME = {
  tiny: ["sign({int})", "(- {tiny})"],
  int: [
    "({int} {+|-|*} {int})",
    "({int} {%|//} {2|3|-2})",
    "abs({int})",
    "(- {int})",
    "({tiny} + {int})",
    "CAST({decimal} AS INTEGER)",
    "CAST({boolean} AS INTEGER)",
    "({list})[{int}]",
    "({struct}).p",
    "({map})[{text}]",
    "list_position({list}, {#int})",
    "ascii({text})",
    "round({int}, -1)",
  ],
  long: [
    "({long} {+|-} {int})",
    "({long} % 7)",
    "length({text})",
    "strlen({text})",
    "strpos({text}, {text})",
    "len({list})",
    "({date} - {date})",
    `CAST(extract(${UNIT} FROM {timestamp}) AS BIGINT)`,
    "CAST(extract({dow|isodow|doy|isoyear|decade|century|week|year} FROM {date}) AS BIGINT)",
    `date_diff('${UNIT}', {timestamp}, {timestamp})`,
    "CAST({int} AS BIGINT)",
    "CAST(extract({hour|microsecond|millisecond} FROM {time}) AS BIGINT)",
    "CAST(extract({day|hour|minute} FROM {timestamp} - {timestamp}) AS BIGINT)",
  ],
  decimal: [
    "({decimal} {+|-} {decimal})",
    "({decimal} + {int})",
    "({decimal} * {1.5|2|-0.5})",
    "round({decimal}, {0|1|-1})",
    "{floor|ceil|trunc|abs}({decimal})",
    "({decimal} % {3|0.7})",
    "CAST({int} AS DECIMAL(12,3))",
  ],
  wide: [
    "({wide} {+|-} {decimal})",
    "({wide} * {2|-3})",
    "round({wide}, {0|2})",
    "({wide} % 7)",
    "{abs|floor|ceil}({wide})",
    "(CAST({decimal} AS DECIMAL(22,2)) * {int})",
  ],
  double: [
    "({double} {+|-|*} {double})",
    "({double} + {int})",
    "({int} / {2|4})",
    "{abs|floor|ceil|round}({double})",
    "CAST({int} AS DOUBLE)",
    "CAST({float} AS DOUBLE)",
  ],
  float: ["({float} {+|-} {float})", "({float} * 2)"],
  text: [
    "({text} || {text})",
    "concat({text}, {int}, {text})",
    "concat_ws('-', {text}, {text})",
    "{upper|lower|trim|ltrim|rtrim}({text})",
    "substring({text}, {1|2|3|-1|0}, {0|1|2|5})",
    "substring({text} FROM {2|9})",
    "{left|right}({text}, {int})",
    "replace({text}, {text}, {text})",
    "trim({text}, 'a x')",
    "{lpad|rpad}({text}, {int} % 50, 'xy')",
    "repeat({text}, {0|2})",
    "split_part({text}, '{,| |a}', {1|2|-1})",
    "CAST({int} AS VARCHAR)",
    "CAST({decimal} AS VARCHAR)",
    "CAST({date} AS VARCHAR)",
    "CAST({timestamp} AS VARCHAR)",
    "({struct}).q",
    "regexp_replace({text}, '{a+|[b-e]|(.)b|^.}', '{_|<\\0>}'{|, ''g''})",
    "regexp_extract({text}, '{(a)(b)?|([a-z]+) }', {0|1})",
    "({json} ->> '{a|b|$.b.c|$.a[1]|$[0]|$.a[2].c}')",
    "strftime({timestamp}, '%Y/%m/%d %H:%M:%S.%f %j %a %B %-d %I%p')",
    "array_to_string({list}, '+')",
  ],
  boolean: [
    ...COMPARABLE.flatMap((type) => [`({${type}} ${COMPARISON} {${type}})`, `({${type}} ${COMPARISON} {#${type}})`]),
    ...["int", "text", "double", "date", "decimal"].flatMap((type) => [
      `({${type}} {|NOT }IN ({#${type}}, {#${type}}{|, NULL}))`,
      `({${type}} {|NOT }BETWEEN {#${type}} AND {${type}})`,
      `({${type}} IS {|NOT }DISTINCT FROM {${type}})`,
      `({${type}} IS {|NOT }NULL)`,
    ]),
    ...Array(6).fill("({boolean} {AND|OR} {boolean})"),
    "(NOT {boolean})",
    "(NOT ({boolean} {AND|OR} {boolean}))",
    "({boolean} IS {|NOT }{TRUE|FALSE})",
    `({int} ${COMPARISON} {decimal})`,
    `({long} ${COMPARISON} {1.5|-2|3000000000})`,
    `({date} ${COMPARISON} {timestamp})`,
    `({decimal} ${COMPARISON} {wide})`,
    "({text} {|NOT }{LIKE|ILIKE} '{a%|%b|%a%c%|_|a_c|%é%|%|%long%inlin_|%e8%}')",
    "({text} LIKE {text})",
    "{starts_with|ends_with|contains}({text}, {text})",
    "regexp_matches({text}, '{^a|c$|[0-9]+}')",
    "coalesce(list_contains({list}, {int}), false)",
    "({list} IS NULL)",
    "isnan({double})",
    "({int} IN ({int}, {int}))",
  ],
  date: ["({date} {+|-} {int})", "CAST({timestamp} AS DATE)", "last_day({date})"],
  timestamp: [
    `({timestamp} {+|-} INTERVAL '{1|13|2}' ${UNIT})`,
    "({date} {+|-} INTERVAL '{1 month|1 year 2 days|36 hours}')",
    `date_trunc('${UNIT}', {timestamp})`,
    "({timestamp} + INTERVAL '1 month' * {int})",
    `(({timestamp} AT TIME ZONE ${ZONE}) AT TIME ZONE ${ZONE})`,
  ],
  time: ["CAST({timestamp} AS TIME)", "({time} + INTERVAL '90 minutes')"],
  list: ["[{int}, {int}]", "list_sort({list})"],
};

/** These round, or fail. */
const WILD = {
  tiny: ["({tiny} {+|-|*} {tiny})", "CAST({int} AS TINYINT)", "TRY_CAST({long} AS TINYINT)", "abs({tiny})"],
  int: [
    "({int} {%|//} {int})",
    "{CAST|TRY_CAST}({text} AS INTEGER)",
    "{CAST|TRY_CAST}({double} AS INTEGER)",
    "{CAST|TRY_CAST}({wide} AS INTEGER)",
  ],
  long: [
    "({long} {+|-|*} {long})",
    "({long} {%|//} {long})",
    "{CAST|TRY_CAST}({double} AS BIGINT)",
    "(- {long})",
    "json_array_length({json}) :: BIGINT",
  ],
  decimal: [
    "({decimal} * {decimal})",
    "{CAST|TRY_CAST}({long} AS DECIMAL(9,2))",
    "{CAST|TRY_CAST}({wide} AS DECIMAL(18,1))",
    "{CAST|TRY_CAST}({text} AS DECIMAL(4,1))",
    "{CAST|TRY_CAST}({double} AS DECIMAL(10,2))",
  ],
  wide: [
    "({wide} {+|-|*} {wide})",
    "({wide} * {long})",
    "({long} + {decimal})",
    "{CAST|TRY_CAST}({wide} AS DECIMAL(38,13))",
  ],
  double: [
    "({double} / {double})",
    "({long} / {int})",
    "({decimal} / {decimal})",
    "CAST({wide} AS DOUBLE)",
    "{sqrt|ln|exp|atan|cbrt}({double})",
    "pow({double}, 2)",
    "round({double}, {1|2|-1})",
    "TRY_CAST({text} AS DOUBLE)",
    "extract(epoch FROM {timestamp})",
  ],
  float: ["({float} {*|/} {float})", "{CAST|TRY_CAST}({double} AS FLOAT)", "CAST({decimal} AS FLOAT)"],
  text: [
    "CAST({double} AS VARCHAR)",
    "CAST({wide} AS VARCHAR)",
    "CAST({boolean} AS VARCHAR)",
    "CAST({time} AS VARCHAR)",
    "CAST({uuid} AS VARCHAR)",
    "CAST({blob} AS VARCHAR)",
    "CAST({timestamp} - {timestamp} AS VARCHAR)",
    "substring({text}, {tiny}, {tiny})",
    "reverse({text})",
    "CAST({json} -> '{a|b}' AS VARCHAR)",
  ],
  boolean: ["TRY_CAST({text} AS BOOLEAN)", "CAST({int} AS BOOLEAN)"],
  date: ["{CAST|TRY_CAST}({text} AS DATE)", "make_date(2024, {tiny}, {29|30|1})"],
  timestamp: ["{CAST|TRY_CAST}({text} AS TIMESTAMP)"],
};

/** `columns` are `{ sql, type }`. `special` may give another expression of a type, such as a subquery. */
export function expressionsOver(choose, columns, { isWild = false, special } = {}) {
  const { chance, pick } = choose;
  const literal = (type) => {
    const [, name, usual] = TYPES[type];
    const value = pick(usual);
    return ["int", "text", "decimal", "boolean"].includes(type) ? `${value}` : `CAST(${value} AS ${name})`;
  };
  const leaf = (type) => {
    const own = columns.filter((column) => column.type === type);
    if (own.length > 0 && (chance(0.9) || type === "map")) return pick(own).sql;
    if (type === "map" || type === "struct" || chance(0.15))
      return type === "struct" ? "({p: 1, q: 'a'})" : type === "map" ? undefined : `CAST(NULL AS ${TYPES[type][1]})`;
    return `CAST(${literal(type)} AS ${TYPES[type][1]})`;
  };
  const of = (type, depth = 2) => {
    const other = depth > 0 && special?.(type);
    if (other) return other;
    const isOrdered = COMPARABLE.includes(type);
    const forms =
      chance(0.15) || !TAME[type]
        ? [...(type === "map" ? [] : ANY), ...(isOrdered ? ORDERED : [])]
        : isWild && WILD[type] && chance(0.5)
          ? WILD[type]
          : TAME[type];
    if (depth === 0 || forms.length === 0 || chance(type === "boolean" ? 0.05 : 0.3)) return leaf(type);
    let isWhole = true;
    const text = pick(forms).replace(/\{([^{}]*)\}/g, (_, slot) => {
      if (slot.includes("|")) return pick(slot.split("|")).replaceAll("''", "'");
      const part = slot.startsWith("#") ? literal(slot.slice(1)) : of(slot === "=" ? type : slot, depth - 1);
      isWhole &&= part !== undefined;
      return part;
    });
    return isWhole ? text : leaf(type);
  };
  return of;
}
