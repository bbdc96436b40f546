import { type TableWriter, unsupported } from "../../api/extension.ts";
import type { TableSettings } from "./settings.ts";

/** The sink writes each record's values as they are, so it refuses a table that would have to work some out. */
export function checkWritable(writer: TableWriter, { isKeyed }: TableSettings): void {
  writer.check(isKeyed ? "upsert" : "append");
  const [computed] = [...writer.generated, ...writer.identities.filter(({ takesValues }) => !takesValues)];
  if (computed)
    throw unsupported(`the sink cannot fill in the generated or identity column ${computed.field.name}`, writer.root);
}
