// Each part burns a known amount of CPU time in a known place. The arguments name the parts.
const { Worker, isMainThread, workerData } = require("node:worker_threads");

// Samples fall in both modes, and only the sum of the two times is exact.
function spent(start) {
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1000;
}

function repeat(work, milliseconds) {
  for (const start = process.cpuUsage(); spent(start) < milliseconds; ) work();
}

function crunch(sum) {
  for (let i = 0; i < 30000; i++) sum = (Math.imul(sum, 31) + i) | 0; // three quarters
  for (let i = 0; i < 10000; i++) sum = (Math.imul(sum, 31) + i) | 0; // one quarter
  return sum;
}

function caller() {
  globalThis.sum = crunch(globalThis.sum | 0); // the call
}

class Größe {
  get 面積() {
    return crunch(1) + 1;
  }
}

// One function, `spin`, which counts its argument down.
function assemble() {
  const text = (word) => [word.length, ...Buffer.from(word)];
  const section = (id, bytes) => [id, bytes.length, ...bytes];
  const body = [0, 3, 64, 32, 0, 65, 1, 107, 34, 0, 13, 0, 11, 11];
  const bytes = [0, 97, 115, 109, 1, 0, 0, 0].concat(
    section(1, [1, 96, 1, 127, 0]),
    section(3, [1, 0]),
    section(7, [1, ...text("run"), 0, 0]),
    section(10, [1, body.length, ...body]),
    section(0, [...text("name"), ...section(1, [1, 0, ...text("spin")])]),
  );
  return new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(bytes))).exports.run;
}

const parts = {
  plain() {
    repeat(caller, 300);
  },
  getter() {
    repeat(() => new Größe().面積, 100);
  },
  regexp() {
    const pattern = /^(\w+\s?)+!$/;
    // V8 interprets the first match and compiles for the next, which takes long in an emulator.
    function matching(text = "aaaa bbbb cccc dddd?") {
      return pattern.test(text);
    }
    for (const text of ["a", "b"]) matching(text);
    repeat(matching, 150);
  },
  wasm() {
    const run = assemble();
    function counting(steps = 1000000) {
      run(steps);
    }
    counting(1); // V8 compiles at the first call.
    repeat(counting, 150);
  },
  builtin() {
    const numbers = Array.from({ length: 20000 }, (_, i) => `${i}`);
    repeat(function searching() {
      globalThis.found = numbers.lastIndexOf("none");
    }, 150);
  },
  worker() {
    new Worker(__filename, { workerData: "inWorker" });
  },
  inWorker() {
    repeat(caller, 200);
  },
  forever() {
    console.log("ready");
    repeat(caller, 60000);
  },
};

for (const name of isMainThread ? process.argv.slice(2) : [workerData]) parts[name]();
// What ran last can be named only while the process lives.
setTimeout(() => {}, 200);
