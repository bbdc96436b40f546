import { execFileSync } from "node:child_process";
import { join } from "node:path";

/** A self-signed certificate for `localhost`, and its key, as files in `folder`. */
export function makeCertificate(folder) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(folder, name));
  const request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost".split(" ");
  // A client in Rust refuses a server whose certificate is an authority's.
  const extensions = ["subjectAltName=DNS:localhost", "basicConstraints=critical,CA:FALSE"];
  execFileSync(
    "openssl",
    [...request, ...extensions.flatMap((text) => ["-addext", text]), "-keyout", key, "-out", cert],
    {
      stdio: "pipe",
    },
  );
  return { key, cert };
}
