// Colours Rust source with a few patterns. The page loads nothing from the network, so it cannot use a library.

import { span } from "./elements.js";

/** @import { Child } from "./elements.js" */
/**
 * A run of text on one line, and the class that colours it. Plain text has an empty class.
 * @typedef {{className: string, text: string}} Piece
 */

const KEYWORDS =
  "as async await break const continue crate dyn else enum extern fn for if impl in let loop match mod move mut pub " +
  "ref return self static struct super trait type unsafe use where while";

/** The patterns of each class of token. Where several match at one place, the first wins. */
const TOKEN_PATTERNS = {
  comment: [/\/\/.*/, /\/\*[\s\S]*?\*\//],
  literal: [
    // A raw string ends with as many `#` as it starts with.
    /\b[bc]?r(?<hashes>#*)"[\s\S]*?"\k<hashes>/,
    /[bc]?"(?:\\[\s\S]|[^"\\])*"/,
    // A character needs its closing quote, so that a lifetime does not match.
    /b?'(?:\\.[^'\n]{0,8}|[^'\\\n])'/,
    /\b\d\w*(?:\.\d\w*)?/,
    /\b(?:true|false)\b/,
  ],
  keyword: [new RegExp(`\\b(?:${KEYWORDS.replaceAll(" ", "|")})\\b`)],
  type: [/\b(?:[A-Z]\w*|[iuf](?:8|16|32|64|128|size)|bool|char|str)\b/],
};

const TOKEN_CLASSES = Object.keys(TOKEN_PATTERNS);

/** Matches any token. Each class of token is a named group. */
const TOKEN = new RegExp(
  Object.entries(TOKEN_PATTERNS)
    .map(([className, patterns]) => `(?<${className}>${patterns.map((pattern) => pattern.source).join("|")})`)
    .join("|"),
  "g",
);

/**
 * Splits source into lines, and each line into coloured pieces.
 * @type {(source: string) => Piece[][]}
 */
export function highlight(source) {
  /** @type {Piece[][]} */
  const lines = [[]];
  /** @type {(className: string, token: string) => void} */
  const add = (className, token) => {
    for (const [index, text] of token.split(/\r?\n/).entries()) {
      if (index > 0) lines.push([]);
      if (text) lines[lines.length - 1].push({ className, text });
    }
  };
  let done = 0;
  for (const match of source.matchAll(TOKEN)) {
    add("", source.slice(done, match.index));
    add(TOKEN_CLASSES.find((className) => match.groups?.[className]) ?? "", match[0]);
    done = match.index + match[0].length;
  }
  add("", source.slice(done));
  return lines;
}

/**
 * The nodes that show one highlighted line.
 * @type {(line: Piece[]) => Child[]}
 */
export const colouredNodes = (line) => line.map(({ className, text }) => (className ? span(className, text) : text));
