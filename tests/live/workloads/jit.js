// Spends half a second of CPU time, nearly all of it in compiled JavaScript.
function crunchNumbers(seed) {
  let sum = seed;
  for (let i = 0; i < 3000000; i++) sum = (Math.imul(sum, 31) + i) | 0;
  return sum;
}

const start = process.cpuUsage();
let result = 0;
while (process.cpuUsage(start).user < 500000) result = crunchNumbers(result);
console.log(process.pid, result);
