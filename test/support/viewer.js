import { onTestFinished } from "vitest";
import { openViewer } from "../../src/ui/index.ts";

/** Asks a viewer what its page would. A problem is thrown. */
export async function viewerOf(source, options) {
  const viewer = await openViewer(source, options);
  onTestFinished(() => viewer.close());
  const get = (path, question = {}, init = {}) => fetch(`${viewer.url}${path}?${new URLSearchParams(question)}`, init);
  async function ask(name, question, init) {
    const reply = await get(`api/${name}`, question, init);
    const answer = await reply.json();
    return reply.ok ? answer : Promise.reject(answer);
  }
  /** As a reload does. */
  async function load(state = "", table = "") {
    const present = await ask("table", { table });
    return { present, ...(await ask("state", { pin: present.pin, state })) };
  }
  return { url: viewer.url, get, ask, load };
}
