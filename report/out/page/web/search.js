// Which functions a search finds.
import { GROUP } from "./palette.js";

/**
 * A name without its template arguments and parameters.
 * @param {string} name
 */
function withoutArguments(name) {
  let [kept, depth] = ["", 0];
  for (const [token] of name.matchAll(/operator(\(\)|[<>=-]+)|->|[^<>()o-]+|./gs)) {
    if ((token === "<" || token === "(") && (depth || /[\w)\]]$/.test(kept))) depth++;
    else if (!depth) kept += token;
    else if (token === ">" || token === ")") depth--;
  }
  return kept;
}

/**
 * Plain text, or a regular expression between slashes; letter case never matters.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
function matcher(query) {
  const [, source, flags] = query.match(/^\/(.+)\/([gimsuy]*)$/) ?? [];
  if (source) {
    const pattern = new RegExp(source, flags.includes("u") ? "iu" : "i");
    return (name) => pattern.test(name);
  }
  const lower = query.toLowerCase();
  return (name) => name.toLowerCase().includes(lower);
}

/**
 * A search for `vector` is for its methods, not for all that take one. So arguments are searched
 * only if the query has a bracket itself. A whole name that is pasted in is found too.
 * @param {Profile} profile
 * @param {string} typed
 * @returns {{named: Uint8Array | null, problem: string}} `named` is by symbol
 */
export function searchNames({ names, wholeNames, symbols }, typed) {
  const query = typed.trim();
  if (!query) return { named: null, problem: "" };
  try {
    const matches = matcher(query);
    const asIs = (query.startsWith("/") ? /<|\\\(/ : /[<(]/).test(query);
    const named = Uint8Array.from(names, (name, i) =>
      Number(
        symbols.kind[i] !== GROUP &&
          (matches(asIs ? name : withoutArguments(name)) || wholeNames[i] === query),
      ),
    );
    return { named, problem: "" };
  } catch (error) {
    const reason = /** @type {SyntaxError} */ (error).message.split(": ").pop();
    return { named: null, problem: `Not a regular expression: ${reason}` };
  }
}
