import { type Field, leafOf, pathName, walkFields } from "../../base/field.ts";
import { unsupported } from "../../base/lake-error.ts";

/** Refuses the columns whose values would lose their meaning in a table. */
export function checkStorable(fields: readonly Field[], file?: string): void {
  for (const path of walkFields(fields)) {
    const { type, durationIn } = leafOf(path);
    const name = type.kind === "unreadable" ? type.name : durationIn && `duration in ${durationIn}`;
    if (name)
      throw unsupported(
        `column ${pathName(path)} has the type ${name}, which no table has; cast it first, or leave it out with \`copy --select\``,
        file,
      );
  }
}
