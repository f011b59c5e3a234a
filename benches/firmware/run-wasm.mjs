// Runs a WebAssembly build of the suite: node run-wasm.mjs suite.wasm
import { readFileSync, writeSync } from "node:fs";

const host = {
  nanoseconds: () => Number(process.hrtime.bigint() & 0xffffffffn),
  write: (text, len) => writeSync(1, new Uint8Array(instance.exports.memory.buffer, text, len)),
  exit: (code) => process.exit(code),
};
const { instance } = await WebAssembly.instantiate(readFileSync(process.argv[2]), { host });
instance.exports.start();
