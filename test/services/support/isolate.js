// Keeps the tests, and the programs that they start, away from this machine's cloud accounts and metadata services.
import { Socket } from "node:net";
import { devNull } from "node:os";

for (const name of Object.keys(process.env)) {
  if (/^(AWS|AZURE|GOOGLE|GCE|GCLOUD|IDENTITY|MSI|STORAGE_EMULATOR|PYICEBERG|DATABRICKS)_/.test(name))
    delete process.env[name];
}
Object.assign(process.env, {
  AWS_CONFIG_FILE: devNull,
  AWS_SHARED_CREDENTIALS_FILE: devNull,
  AWS_EC2_METADATA_DISABLED: "true",
  METADATA_SERVER_DETECTION: "none",
  // Without one, Google's library asks the metadata service in spite of the line above.
  GOOGLE_CLOUD_PROJECT: "none",
  AZURE_TOKEN_CREDENTIALS: "EnvironmentCredential",
});

// A library that ignores those still gets no further than loopback.
const { connect } = Socket.prototype;
Socket.prototype.connect = function (...args) {
  const [first, second] = Array.isArray(args[0]) ? args[0] : args;
  const host = (typeof first === "object" ? first.host : second) ?? "localhost";
  if (typeof host === "string" && !/^(localhost|127\.[\d.]+|::1)$/.test(host))
    throw new Error(`a test tried to connect to ${host}`);
  return connect.apply(this, args);
};
