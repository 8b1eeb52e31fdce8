// Preloaded into test servers: others' would listen on every interface, at a fixed port.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (...args) {
  this.once("listening", () => console.log(`listening at ${this.address().port}`));
  return listen.call(this, 0, "127.0.0.1", args.find((arg) => typeof arg === "function"));
};
