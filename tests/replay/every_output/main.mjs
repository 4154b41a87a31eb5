// main.mjs OUTPUT...: forges a recording in the current folder, puts the same queries to each of
// these outputs, and prints every cell that is not as counted. $SEED picks another story and queries.
// With $MEMORY the recording has memory too, and the queries are about that.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";

import { count } from "./count.mjs";
import * as files from "./files.mjs";
import { closePage, page, terminal } from "./screens.mjs";
import { makeStory } from "./story.mjs";

const QUERIES = 24;
const READERS = { ...files, terminal, page };

function* differences(rightRows, rows) {
  const left = new Map(rightRows);
  for (const [key, cells] of rows) {
    const right = left.get(key);
    if (!left.delete(key)) yield `the row "${key}" is one too many`;
    for (const [column, cell] of right ? Object.entries(cells) : [])
      if (cell === undefined || `${cell}` !== `${right[column]}`)
        yield `"${key}" has ${column} "${cell}", not "${right[column]}"`;
  }
  for (const key of left.keys()) yield `the row "${key}" is missing`;
}

const seed = Number(process.env.SEED ?? 1);
const story = makeStory(seed, "layers", "site-packages/liblayers.so", process.env.MEMORY);
const forge = `${process.env.BUILD}/tests/replay/scripted`;
writeFileSync("oprec.data", execFileSync(forge, { input: story.script }));

let where;
try {
  for (let asked = 0; asked < QUERIES; ) {
    const query = story.makeQuery();
    const right = count(story, query);
    // oprep refuses a query that picks nothing, and wakers with equal times may come in any order.
    if (right.isEmpty || right.allWaits.some(([, cells]) => cells.hasTie)) continue;
    asked++;
    for (const output of process.argv.slice(2)) {
      where = `SEED=${seed}, ${files.argumentsOf(query).join(" ")}: ${output}`;
      const tables = await READERS[output](query, right);
      for (const [name, rows] of Object.entries(tables))
        for (const difference of differences(right[name], rows)) {
          console.log(`${where}, ${name}: ${difference}`);
          process.exitCode = 1;
        }
    }
  }
} catch (cause) {
  throw new Error(where, { cause });
} finally {
  await closePage();
}
