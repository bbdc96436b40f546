export function formatCount(count: number, noun = ""): string {
  return `${count.toLocaleString("en")}${noun && ` ${noun}${count === 1 ? "" : "s"}`}`;
}

export function formatSize(bytes: number): string {
  const power = Math.min(5, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

export function isNumberType(type: string): boolean {
  return /^(byte|short|int|long|float|double|decimal|unsigned)/.test(type);
}

/** A value on one line. A control character gets a sign, and so does one that would turn the text around. */
export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e]/gu, (control) => {
    const code = control.charCodeAt(0);
    if (control === "\n") return "↵";
    return control < " " ? String.fromCharCode(0x2400 + code) : `‹${code.toString(16)}›`;
  });
}
