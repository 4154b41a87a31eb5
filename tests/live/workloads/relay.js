// Workers that run in turn. Each has the same code under names of its own, and so the same addresses.
const { Worker } = require("node:worker_threads");

function run(number) {
  const text = `function job${number}(sum) {
      for (let i = 0; i < 20000; i++) sum = (sum + i * i) | 0;
      return sum;
    }
    function caller${number}() {
      for (const end = Date.now() + 100; Date.now() < end; ) globalThis.sum = job${number}(1);
    }
    caller${number}();`;
  if (number <= 5) new Worker(text, { eval: true }).on("exit", () => run(number + 1));
}

run(1);
