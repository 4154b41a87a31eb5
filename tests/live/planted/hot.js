// A recursion computes the same values again and again.
function countPaths(steps, known) {
  if (steps < 2) return 1;
  if (known?.[steps]) return known[steps];
  const paths = countPaths(steps - 1, known) + countPaths(steps - 2, known);
  if (known) known[steps] = paths;
  return paths;
}

countPaths(38, process.env.MENDED ? [] : undefined);
