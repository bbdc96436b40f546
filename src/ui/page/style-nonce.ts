/** The page's policy allows only style sheets that carry this. */
export const STYLE_NONCE: string = document.querySelector<HTMLElement>("link[nonce]")!.nonce!;
