// The part of the address after `#` holds all that the reader has chosen, so that Back, a reload and a link keep it.
//
// The view is `file=PATH`, `mutant=ID`, `audit`, or nothing for the overview. The settings stay from view to view.

/** @typedef {"search" | "operator" | "verdicts" | "sort"} Setting */

/** @type {Setting[]} */
const SETTINGS = ["search", "operator", "verdicts", "sort"];

export const addressParameters = () => new URLSearchParams(location.hash.slice(1));

/** @type {(name: Setting) => string | null} */
export const setting = (name) => addressParameters().get(name);

/**
 * Changes a setting without adding to the history. `null` restores its default.
 * @type {(name: Setting, value: string | null) => void}
 */
export function changeSetting(name, value) {
  const parameters = addressParameters();
  if (value === null) parameters.delete(name);
  else parameters.set(name, value);
  history.replaceState(history.state, "", `#${parameters}`);
}

/**
 * The address of a view, with the present settings.
 * @type {(view: Record<string, string>) => string}
 */
export function addressOf(view) {
  const [present, parameters] = [addressParameters(), new URLSearchParams(view)];
  for (const name of SETTINGS) {
    const value = present.get(name);
    if (value !== null) parameters.set(name, value);
  }
  return `#${parameters}`;
}

/** Keeps the scroll position with the present entry of the history. */
export const rememberScroll = () => history.replaceState({ scrollY }, "");

/** The scroll position that the reader has left this entry at, if they were here before. @type {() => number | undefined} */
export const rememberedScroll = () => history.state?.scrollY;
