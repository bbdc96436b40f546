import { query } from "../../src/api/index.ts";

export const PEOPLE = [
  { id: 1, name: "Ada", city: "Oslo", age: 36, tags: ["a", "b"] },
  { id: 2, name: "Bo", city: "Lima", age: null, tags: [] },
  { id: 3, name: "Cy", city: "Oslo", age: 20, tags: null },
  { id: 4, name: "Di", city: null, age: 20, tags: ["b"] },
];
export const PETS = [
  { owner: 1, pet: "cat" },
  { owner: 1, pet: "eel" },
  { owner: 3, pet: "hen" },
  { owner: null, pet: "fox" },
];

/** A query's rows as text: values with commas between them, and rows with semicolons. */
export async function answer(text, options = { tables: { people: PEOPLE, pets: PETS } }) {
  const lines = [];
  const spell = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
  for await (const row of query(text, options).rows({ json: true })) lines.push(Object.values(row).map(spell).join());
  return lines.join("; ");
}
