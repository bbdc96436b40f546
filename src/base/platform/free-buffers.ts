type Transferring = ArrayBuffer & { transfer(length: number): ArrayBuffer };

let closedPort: MessagePort | undefined;

export function freeBuffers(buffers: ArrayBuffer[]): void {
  if ("transfer" in ArrayBuffer.prototype) {
    for (const buffer of buffers) (buffer as Transferring).transfer(0);
    return;
  }
  // A closed port takes what is transferred to it, and drops it.
  if (!closedPort) {
    closedPort = new MessageChannel().port1;
    closedPort.close();
  }
  closedPort.postMessage(undefined, buffers);
}
