// A script starts a slow helper for each file, and waits for it.
const { execFileSync } = require("node:child_process");

function convertFile() {
  execFileSync("sleep", [process.env.MENDED ? "0" : "0.25"]);
}

for (let file = 0; file < 4; file++) convertFile();
