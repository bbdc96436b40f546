// A module of its own, so that only this part of the package is bundled, and is loaded on first use.
export { parseKnownFiles } from "@smithy/shared-ini-file-loader";
