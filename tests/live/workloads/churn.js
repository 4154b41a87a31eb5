// Makes and frees code without a pause. Functions of the same shape take each other's addresses,
// but one named `ofA` runs only under `runsA`, and one named `ofB` only under `runsB`.
function make(name, serial) {
  return new Function(
    `return function ${name}(sum) {
      for (let i = 0; i < 3000; i++) sum = (Math.imul(sum, 31) + i + ${serial}) | 0;
      return sum;
    }`,
  )();
}

// Some are gone before oprec can look, and some last long enough to be named.
function calls(serial) {
  return serial % 5 ? 60 : 6000;
}

function runsA(serial) {
  for (let i = 0, made = make("ofA", serial); i < calls(serial); i++) made(i);
}

function runsB(serial) {
  for (let i = 0, made = make("ofB", serial); i < calls(serial); i++) made(i);
}

for (let serial = 100000; process.cpuUsage().user < (process.argv[2] ? 60e6 : 1e6); serial++) {
  if (serial === 100020 && process.argv[2]) console.log("ready");
  (serial % 2 ? runsA : runsB)(serial);
  globalThis.gc();
}
