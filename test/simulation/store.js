// An object store behind an unreliable network.
const WRITE_FAULTS = ["request lost", "reply lost", "repeated", "late"];
export const COMMIT_FAULTS = [...WRITE_FAULTS, "refused"];
/** The files whose order of coming and going decides what a table is. */
export const LOG_FILE = /_delta_log\/|\.metadata\.json$|version-hint/;

/** `actor.operation` is the one under way, and `referee` sees every change as the store makes it. */
export function unreliableStore(world, storage, actor, referee) {
  const send = (verb, location, apply, weight, faults) => {
    const { operation } = actor;
    const onFault = (fault) => operation.faults.push(fault);
    const label = `${actor.name} ${verb} ${location.replace(/^.*?\/t\b\/?/, "")}`;
    const isHeld = verb === "put" && actor.holds-- > 0;
    // A disk that is full stays so for a while.
    const certain = verb === "put" ? operation.faults.find((fault) => fault === "refused") : undefined;
    return world.request(label, () => apply(operation), { weight, faults, onFault, certain, isHeld });
  };
  const read =
    (verb) =>
    (location, ...rest) =>
      send(verb, location, () => storage[verb](location, ...rest), 0.03, ["request lost"]);
  const weightOf = (location) => (LOG_FILE.test(location) ? 0.5 : 0.1);
  return {
    stat: read("stat"),
    read: read("read"),
    list: read("list"),

    putIfAbsent(location, bytes) {
      referee.sending(actor.operation);
      const apply = async (operation) => {
        const isMade = await storage.putIfAbsent(location, bytes);
        if (isMade) await referee.created(location, operation);
        return isMade;
      };
      return send("put", location, apply, 1, COMMIT_FAULTS);
    },

    async create(location) {
      const chunks = [];
      const apply = async () => {
        const writer = await storage.create(location);
        for (const chunk of chunks) await writer.write(chunk);
        await writer.close();
        referee.changed(location);
      };
      return {
        write: async (chunk) => void chunks.push(chunk.slice()),
        close: () => send("write", location, apply, weightOf(location), WRITE_FAULTS),
        abort: async () => {},
      };
    },

    delete(location) {
      const apply = async () => {
        await storage.delete(location);
        referee.deleted(location);
      };
      return send("delete", location, apply, weightOf(location), WRITE_FAULTS);
    },
  };
}
