// The Kafka client calls `Promise.withResolvers`, which Node 20 lacks. The build puts this in place of each such call,
// so that the host program's `Promise` stays as it is.
function withResolvers() {
  const made = {};
  made.promise = new Promise((resolve, reject) => Object.assign(made, { resolve, reject }));
  return made;
}

export { withResolvers as "Promise.withResolvers" };
