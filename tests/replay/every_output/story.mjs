// Makes up a run from a seed: the script that forges its recording, what happened in it as plain
// objects, and queries to put to it. Times are in microseconds.
import { execFileSync } from "node:child_process";

// A frame is a function and what is inlined into it there, as in "parse+scan".
const RUNS = [
  "main;parse",
  "main;parse;parse;parse+scan",
  "main;parse+scan+header_push",
  "main;store+header_push",
  "main;store+flush;lib_sort+lib_copy",
  "main;parse;lib_sort;compare",
  "main;header_each+scan",
  "main;store;header_each",
  "lib_sort+lib_copy",
];
const WAITS = ["main;store+flush;lib_block", "main;parse;lib_block", "main;store", "lib_block"];
const KINDS = ["sleep", "lock", "lock", "io", "poll", "blocked"];
const THREADS = ["boss", "anna", "bert", "watcher", "timer", "child"];
const FIRST_TID = 100;
const END = 1500000;
const MOST_RESIDENT = 2 ** 33;

const EVENTS = ["wall", "wall", "wall", "cpu-clock", "off-cpu", "page-faults"];

export const IDLE_TIDS = [103, 104];
export const CHILD_TID = 105;
export const MEMORY_EVENTS = [
  "heap-peak",
  "heap-end",
  "heap-allocated",
  "resident-peak",
  "resident-end",
];

/** A function that gives whole numbers below its argument. */
function seeded(seed) {
  let state = seed;
  return (limit) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * limit);
  };
}

/** An address for each frame of these binaries, according to binutils. */
function findFrames(...binaries) {
  const frames = new Map();
  for (const binary of binaries) {
    const code = execFileSync("objdump", ["-d", "-j", ".text", binary], { encoding: "utf8" });
    const input = code.match(/(?<=^ +)[0-9a-f]+(?=:)/gm).join("\n");
    const chains = execFileSync("addr2line", ["-afi", "-e", binary], { input, encoding: "utf8" });
    for (const chain of chains.split(/^(?=0x)/m)) {
      const [address, ...lines] = chain.trim().split("\n");
      const names = lines.filter((_, i) => i % 2 === 0).reverse();
      if (!frames.has(names.join("+"))) frames.set(names.join("+"), address);
    }
  }
  return frames;
}

export function makeStory(seed, program, library, hasMemory) {
  const random = seeded(seed);
  const pick = (list) => list[random(list.length)];
  const frames = findFrames(program, library);
  const placed = (stack) => stack.replace(/[^;]+/g, (frame) => frames.get(frame));
  const script = ["wall", `program ${program}`, `library ${library}`, "meta wakers yes"];
  script.push("event page-faults", ...THREADS.slice(0, -1).map((name) => `thread ${name}`));
  const [entries, spans, memory] = [[], [], []];
  let tid, now, span, waited;

  function enter(name, line = `thread ${name}`, time = 0) {
    script.push(line);
    [tid, now, waited] = [FIRST_TID + THREADS.indexOf(name), time, 0];
  }

  function hold(track, stack, bytes, words = "") {
    script.push(`${track} ${now - 1} ${bytes} ${placed(stack)}${words}`.trim());
    memory.push({ track, tid, span, stack, time: now - 1, weight: bytes });
  }

  function useMemory(stack) {
    const size = () => 1 + random(pick([900, 900000, 90000000]));
    for (const track of ["heap", "resident"]) hold(track, stack, random(3) ? size() : 0);
    hold("allocated", stack, size(), " 7");
    const rss = memory.filter((it) => it.tid === tid && it.track === "rss");
    if (!rss.length || !random(9)) hold("rss", "", MOST_RESIDENT + size());
  }

  function run(samples = 1 + random(9), stack = pick(RUNS)) {
    script.push(`run ${now} ${now + samples * 1000} ${placed(stack)}`);
    for (let i = 0; i < samples; i++) {
      now += 1000;
      entries.push({ event: "cpu-clock", tid, span, stack, time: now - 1, weight: 1e6 });
    }
    if (hasMemory) useMemory(stack);
    if (random(2)) return;
    const weight = 1 + random(50);
    script.push(`count ${now - 1} ${weight} ${placed(stack)}`);
    entries.push({ event: "page-faults", tid, span, stack, time: now - 1, weight });
  }

  function wait(kind, stack, length) {
    const other = pick(THREADS.slice(0, 3));
    const wakers = [
      {},
      {},
      { thread: "?" },
      { thread: other },
      { thread: other, stack: pick(RUNS) },
    ];
    const waker = ["runnable", "sleep"].includes(kind) ? {} : pick(wakers);
    const [start, pieces] = [now, 1 + Math.min(3, Math.floor(length / 20000))];
    entries.push({ event: "off-cpu", tid, span, stack, time: now, length, pieces, kind, waker });
    for (let piece = 1; piece <= pieces; piece++) {
      const end = start + Math.floor((length * piece) / pieces);
      const by = piece < pieces ? "" : `${waker.thread ?? ""} ${placed(waker.stack ?? "")}`;
      script.push(`${piece > 1 ? "more" : "wait"} ${now} ${end} ${placed(stack)} ${kind} ${by}`);
      now = end;
    }
    waited += length;
  }

  function work(steps) {
    for (let step = 0; step < steps; step++) {
      run();
      if (random(2)) wait(pick(KINDS), pick(WAITS), 20 + random(pick([900, 9000, 60000])));
      if (random(3)) wait("runnable", pick(RUNS), 1 + random(3000));
    }
  }

  function within(name, body, finished = true) {
    const [line, before] = [script.push("") - 1, waited];
    const it = { name, tid, parent: span, time: now, finished };
    spans.push(it);
    span = it;
    body();
    now += 1 + random(500);
    Object.assign(it, { length: now - it.time, waited: waited - before });
    script[line] = `${finished ? "span" : "unfinished"} ${it.time} ${now} ${name} ${it.waited}`;
    span = it.parent;
  }

  function request() {
    work(1 + random(2));
    if (random(2)) within("query", () => work(1 + random(2)));
  }

  for (const name of ["anna", "bert"]) {
    enter(name);
    while (now < END - 400000) {
      within("request", request);
      work(random(2));
    }
    // The longest request is one that never ends.
    within(name === "anna" ? "request" : "drain", () => work(25), false);
  }
  enter("watcher");
  wait("poll", "main;watch;lib_block", END);
  enter("timer");
  wait("sleep", WAITS[0], END / 2);
  wait("runnable", "main;watch", 1 + random(3000));
  run(1);
  wait("lock", WAITS[1], END / 2);

  // The child works in its parent's span, has spans of its own, and may outlive the parent's.
  enter("boss");
  work(20);
  const forked = now + 1;
  within("batch", () => wait("child", "main;lib_block", 300000));
  const resumed = now;
  enter("child", `fork ${forked} child`, forked);
  span = spans.at(-1);
  for (let i = 0; i < 12; i++) request();
  span = undefined;
  enter("boss", "thread boss", resumed);
  within("batch", () => work(4));
  work(20);

  /** Half of all ranges start or end just where a sample, a wait or a span does. */
  function moment() {
    const { time, length = 0 } = pick(pick([entries, spans]));
    return random(2) ? random(END) : time + random(2) * length;
  }

  // These come first, whatever the seed: everything, idle threads alone, a child within its
  // parent's span, and a span that never ends.
  const usual = [{}, { tids: IDLE_TIDS }, { span: "batch", tids: [CHILD_TID] }, { span: "drain" }];

  function makeQuery() {
    const event = hasMemory ? "resident-peak" : "wall";
    if (usual.length) return { event, mine: false, inline: false, ...usual.shift() };
    const maybe = (value) => (random(5) < 2 ? value : undefined);
    const tids = Array.from(
      { length: pick([1, 1, 2, 3]) },
      () => FIRST_TID + random(THREADS.length),
    );
    const span = maybe(pick(["request", "request", "query", "batch", "batch", "drain"]));
    return {
      event: pick(hasMemory ? MEMORY_EVENTS : EVENTS),
      time: maybe([moment(), moment()].sort((a, b) => a - b)),
      tids: maybe([...new Set(tids)]),
      span,
      slowest: span && pick([undefined, 20, 0.001]),
      mine: !random(2),
      inline: !random(2),
    };
  }

  return { script: `${script.join("\n")}\n`, entries, spans, memory, makeQuery };
}
