// Small tables of every type, with nulls, NaN and skew. The table `w` also has the values at which arithmetic fails.

/** A seeded source of choices. */
export function chooser(seed) {
  let state = Math.imul(seed ^ 0x5bd1e995, 0x9e3779b1);
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), state | 1);
    const more = mixed ^ (mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61));
    return ((more ^ (more >>> 14)) >>> 0) / 2 ** 32;
  };
  const below = (count) => Math.floor(next() * count);
  const several = (least, most, make) => Array.from({ length: least + below(most - least + 1) }, (_, at) => make(at));
  return { below, several, chance: (share) => next() < share, pick: (items) => items[below(items.length)] };
}

const quoted = (...texts) => texts.map((text) => `'${text}'`);
const WORDS = quoted(
  "",
  "a",
  "A",
  "ab",
  "abc",
  "b",
  "a b",
  " x ",
  "a,b,c",
  "é",
  "żółw",
  "100%",
  "a_c",
  "seven77",
  "eight888",
  "a long text that is not inline",
  "a long text that is not inlinE",
  "😀!",
);

/** By the generator's name of a type: its column, its type in SQL, its usual values, and its extreme ones. */
export const TYPES = {
  tiny: ["y", "TINYINT", [0, 1, 2, -1, 3], [127, -128, 100]],
  int: ["i", "INTEGER", [0, 1, 2, 3, 4, 5, -1, -2, 7, 10, 12], [2147483647, -2147483648, 65536]],
  long: [
    "n",
    "BIGINT",
    [0, 1, 2, 3, -3, 5, 100, 5000000000],
    ["9223372036854775807", "-9223372036854775807", "9007199254740993"],
  ],
  decimal: [
    "m",
    "DECIMAL(9,2)",
    ["0.00", "1.00", "1.50", "-1.50", "2.25", "10.05", "-0.01", "99.99"],
    ["9999999.99", "-9999999.99"],
  ],
  wide: [
    "h",
    "DECIMAL(30,4)",
    ["0", "1", "1.5", "-2.0001", "12345678901234567890.5"],
    ["99999999999999999999999999.9999", "-99999999999999999999999999.9999"],
  ],
  double: [
    "d",
    "DOUBLE",
    quoted("0", "1", "1.5", "-2.25", "3", "100", "0.5", "NaN"),
    quoted("Infinity", "-Infinity", "1e300", "1e-7", "0.1", "1e18"),
  ],
  float: ["f", "FLOAT", quoted("0", "1", "2.5", "-0.25", "NaN"), quoted("0.1", "3e38", "Infinity")],
  text: [
    "s",
    "VARCHAR",
    WORDS,
    quoted("12", " 7 ", "1.5", "1e2", "true", "2024-02-29", "2023-02-29", "2024-01-05 10:00:00.25"),
  ],
  boolean: ["b", "BOOLEAN", ["true", "false"], []],
  date: [
    "e",
    "DATE",
    quoted("2024-02-29", "2024-01-31", "2023-12-31", "2021-01-03", "1969-12-31", "1970-01-01"),
    quoted("1600-03-01", "2400-12-31"),
  ],
  timestamp: [
    "t",
    "TIMESTAMP",
    quoted(
      "2024-02-29 00:00:00",
      "2024-03-10 02:30:00",
      "2023-11-05 01:30:00.5",
      "1969-12-31 23:59:59.999999",
      "2024-01-31 12:00:00",
    ),
    quoted("1950-06-15 08:09:10"),
  ],
  time: ["c", "TIME", quoted("00:00:00", "12:30:00", "23:59:59.5"), []],
  uuid: [
    "u",
    "UUID",
    quoted(
      "00000000-0000-0000-0000-000000000001",
      "ffffffff-0000-0000-0000-000000000000",
      "7fffffff-0000-0000-0000-000000000000",
    ),
    [],
  ],
  blob: ["x", "BLOB", quoted("", "a", "\\x00", "\\x00\\x01", "\\xFF"), []],
  list: ["l", "INTEGER[]", ["[]", "[1]", "[1, 2, 3]", "[3, NULL, 1]", "[NULL]", "[2, 2]"], []],
  struct: [
    "r",
    "STRUCT(p INTEGER, q VARCHAR)",
    ["{p: 1, q: 'a'}", "{p: NULL, q: 'b'}", "{p: 2, q: NULL}", "{p: 3, q: 'a long text that is not inline'}"],
    [],
  ],
  map: ["k", "MAP(VARCHAR, INTEGER)", ["MAP {'a': 1}", "MAP {'b': 2, 'a': NULL}", "MAP {}"], []],
  json: [
    "j",
    "VARCHAR",
    quoted('{"a":1,"b":{"c":"x"}}', '{"a":[1,2,{"c":null}]}', '["a",2.5]', '{"b":"é\\n"}', "null"),
    [],
  ],
};

export const TABLES = ["t1", "t2", "t3"];

/** The statements that make the tables in DuckDB. Each has a column `id` that is unique. */
export function tableStatements({ below, chance, pick }) {
  return [...TABLES, "w"].flatMap((name) => {
    const count =
      name === "w" ? pick([1, 1, 3, 12]) : pick([0, 1, 4, 9, 9, 9, 12, 12, 17, 17, 17, 17, 24, 24, 30, 30, 30, 70]);
    const columns = Object.values(TYPES).map(([column, type, usual, extreme]) => {
      const [values, nulls, skew] = [
        name === "w" ? [...usual, ...extreme] : usual,
        pick([0, 0.2, 0.2, 0.2, 0.6]),
        pick([0, 0, 0.8]),
      ];
      const commonest = pick(values);
      return {
        column,
        type,
        next: () => (chance(nulls) ? "NULL" : `CAST(${chance(skew) ? commonest : pick(values)} AS ${type})`),
      };
    });
    const first = below(3);
    const rows = Array.from({ length: count }, (_, row) => `(${[first + row, ...columns.map(({ next }) => next())]})`);
    const create = `CREATE OR REPLACE TABLE ${name} (id INTEGER, ${columns.map(({ column, type }) => `${column} ${type}`)})`;
    return count > 0 ? [create, `INSERT INTO ${name} VALUES ${rows}`] : [create];
  });
}
