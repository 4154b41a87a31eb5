// Every record stays in a long list for a while, so the collector copies each of them.
function loadRecords(keep) {
  let list = null;
  for (let id = 0; id < 4e7; id++) list = { id, next: id % keep ? list : null };
  return list;
}

loadRecords(process.env.MENDED ? 10 : 400000);
