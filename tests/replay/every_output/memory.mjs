// What an event of memory has in it, counted from the story's statements without oprep.
import { CHILD_TID } from "./story.mjs";

const INTERVAL = 65536;
const total = (items) => items.reduce((bytes, item) => bytes + item.weight, 0);
const inChild = (item) => item.tid === CHILD_TID;

/** The last statement of each site up to that time. A site of RSS is a process. */
function heldAt(statements, time) {
  const sites = new Map();
  for (const it of statements.filter((it) => it.time <= time)) {
    const site = [it.track, it.tid, it.stack, it.span?.name, it.span?.time, it.span?.tid];
    sites.set(it.track === "rss" ? inChild(it) : site.join(), it);
  }
  const sampled = [...sites.values()].filter((it) => it.track !== "rss");
  const unexplained = [...sites.values()]
    .filter((it) => it.track === "rss")
    .map((rss) => ({
      stack: "[unexplained]",
      samples: 1,
      weight: rss.weight - total(sampled.filter((it) => inChild(it) === inChild(rss))),
    }));
  return [...sampled, ...unexplained].filter((it) => it.weight > 0);
}

function atPeak(statements, from, to) {
  const times = [from, ...statements.map((it) => it.time).filter((at) => at > from && at < to)];
  const explained = (held) => total(held.filter((it) => it.track));
  return times
    .map((time) => heldAt(statements, time))
    .reduce((a, b) => ((total(b) - total(a) || explained(b) - explained(a)) > 0 ? b : a));
}

/** `isPicked` says whether a statement's thread and span pass the query. */
export function memorySamples(story, query, isPicked) {
  const [from, to] = query.time ?? [0, Infinity];
  const [track, moment] = query.event.split("-");
  const hasRss = track === "resident" && !query.tids && !query.span;
  const statements = story.memory
    .filter((it) => it.track === (moment === "allocated" ? moment : track) || it.track === "rss")
    .filter((it) => (it.track === "rss" ? hasRss : isPicked(it)))
    .sort((a, b) => a.time - b.time);
  const found = {
    allocated: () => statements.filter(({ time }) => time >= from && time < to),
    end: () => heldAt(statements, to - 1),
    peak: () => atPeak(statements, from, to),
  }[moment]();
  return found.map((it) => ({ samples: Math.ceil(it.weight / INTERVAL), ...it }));
}
