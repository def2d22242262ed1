// What the servers and their checker agree on.

export const API_KEY = "bench-key";

/** The text in the floor's constant frame. */
export const FLOOR_TOKEN = "word ";

let release;

/** What a model waits for between two tokens. */
const PACES = {
  burst: undefined,
  turn: () => new Promise((resolve) => setImmediate(resolve)),
  "20ms": () => new Promise((resolve) => setTimeout(resolve, 20)),
  held: () => held,
};

let held = hold();

function hold() {
  return new Promise((resolve) => {
    release = resolve;
  });
}

/** Lets the models that are now at the pace "held" go on. */
export function releaseModels() {
  release();
  held = hold();
}

/** A message that tells the model how many `tokens` to write, at which `pace`, and of what least `width`. */
export function prompt({ tokens, pace = "burst", width = 0 }) {
  return `${tokens} ${pace} ${width}`;
}

export function parsePrompt(text) {
  const [tokens, pace, width] = text.split(" ");
  return { tokens: Number(tokens), wait: PACES[pace], width: Number(width) };
}

export function tokenAt(index, width = 0) {
  return `w${index} `.padEnd(width, "-");
}

export async function* tokensOf(text) {
  const { tokens, wait, width } = parsePrompt(text);
  for (let index = 0; index < tokens; index++) {
    if (wait && index > 0) await wait();
    yield tokenAt(index, width);
  }
}

export function answerOf({ tokens, width }) {
  return Array.from({ length: tokens }, (_, index) => tokenAt(index, width)).join("");
}

export function countOf(messages) {
  return `Read ${messages.length} messages.`;
}

/** When the stock agent's model was first called since this was last cleared, in milliseconds of Unix time. */
export const firstModelCall = { at: undefined };

/** Random text, which a database cannot compress. It never begins with "pay". */
export function noise(length) {
  let text = "X";
  while (text.length < length)
    text += btoa(String.fromCharCode(...crypto.getRandomValues(new Uint8Array(96))));
  return text.slice(0, length);
}

export function takeFirstModelCall() {
  const { at } = firstModelCall;
  firstModelCall.at = undefined;
  return at;
}
