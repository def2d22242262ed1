import { resultFinder } from "./client-calls.ts";
import type { Exchange, Linked } from "./exchange.ts";
import type { Segment } from "./segments.ts";

/** Where a request joins a thread. */
export interface Match<Turn> {
  /** The turns that it builds on, oldest first. */
  branch: Turn[];
  /** How many of the request's user messages they account for. */
  matched: number;
  /** How many user messages they hold. */
  users: number;
}

/** A turn, as a place from which the request might go on. */
interface Candidate<Turn> {
  link: Linked<Turn>;
  before: Candidate<Turn> | undefined;
  /** Its place in the tree's list, in which later turns stand later. */
  order: number;
  inputs: string[];
  /** How many user messages its branch holds. */
  users: number;
  /** How many of the request's user messages, counted from the first, are the last ones of its branch. */
  matched: number;
  /** How many turns its branch has had since the last user message, that message's turn included. */
  rounds: number;
  /** How much the history's reply is like the turn's own, from 0 to 3. */
  likeness: number;
  /** Whether a turn without a user message follows it, as one does for the client's tool results. */
  isContinued: boolean;
}

/**
 * Finds the turn that a history goes on from. `tree` holds every turn, those of the current branch last.
 * User messages decide. Replies only choose between turns that had the same ones, because clients change them.
 */
export function matchHistory<Turn extends Exchange>(tree: Linked<Turn>[], segments: Segment[]): Match<Turn> {
  const candidates = candidatesFor(tree, segments);
  const tip = candidates.find(({ order }) => order === tree.length - 1);
  const best = bestOf(candidates, segments, tip);
  if (best && best.matched > 0) return pastGap(tree, segments, best) ?? matchAt(best, best.matched);

  if (repeatsOpening(candidates, segments)) return matchAt(undefined, 0);
  if (best) return matchAt(best, 0);
  const holdsOtherTurns = segments.slice(1, -1).some(({ replies }) => replies > 0);
  return matchAt(holdsOtherTurns ? undefined : tip, 0);
}

/** A client that is short of room may keep a conversation's first turns and its last, without those between. */
function pastGap<Turn extends Exchange>(
  tree: Linked<Turn>[],
  segments: Segment[],
  head: Candidate<Turn>,
): Match<Turn> | undefined {
  const rest = segments.slice(head.matched);
  if (rest.length < 2 || (rest.length === 2 && !rest[1]?.ending)) return undefined;
  const candidates = candidatesFor(tree, rest).filter(({ matched, likeness }) => matched > 0 && likeness > 0);
  const tail = bestOf(candidates, rest, undefined);
  const match = tail && matchAt(tail, head.matched + tail.matched);
  return match?.branch.includes(head.link.turn) && match.users > match.matched ? match : undefined;
}

/** Whether the history starts as a first turn did, with an assistant message or a call of the client's own. */
function repeatsOpening<Turn extends Exchange>(candidates: Candidate<Turn>[], segments: Segment[]): boolean {
  const [opening, first] = segments as [Segment, Segment?];
  return candidates.some(({ before, inputs, link: { turn } }) => {
    if (before) return false;
    if (opening.replies > 0) return opening.others.has((turn.others ?? turn.inputs)[0] ?? "");
    return first?.ending !== undefined && first.user === inputs[0];
  });
}

function matchAt<Turn>(last: Candidate<Turn> | undefined, matched: number): Match<Turn> {
  const branch: Turn[] = [];
  for (let step = last; step; step = step.before) branch.push(step.link.turn);
  return { branch: branch.reverse(), matched, users: last?.users ?? 0 };
}

/** Walks the tree once from its roots, and lines each turn up with the history. */
function candidatesFor<Turn extends Exchange>(tree: Linked<Turn>[], segments: Segment[]): Candidate<Turn>[] {
  // A user message that ends the request is to be answered, even if a turn has answered it before.
  const replayed = segments.slice(1, segments.at(-1)?.ending ? undefined : -1);
  const advance = prefixMatcher(replayed.map(({ user }) => user));
  const inputsOf = userInputsReader(segments);
  const children = new Map<string | undefined, number[]>();
  for (const [order, { parent }] of tree.entries())
    children.set(parent, [...(children.get(parent) ?? []), order]);

  const childrenOf = (before: Candidate<Turn> | undefined): Candidate<Turn>[] => {
    const siblings = (children.get(before?.link.id) ?? []).map((order) => {
      const link = tree[order] as Linked<Turn>;
      const inputs = inputsOf(link.turn, before?.link.turn);
      const matched = inputs.reduce(advance, before?.matched ?? 0);
      const likeness = likenessOf(link.turn, segments[matched] as Segment);
      const users = (before?.users ?? 0) + inputs.length;
      return { link, before, order, inputs, users, matched, likeness, rounds: 1, isContinued: false };
    });
    ruleOutRegenerated(siblings);
    for (const child of siblings) {
      if (!before || child.inputs.length > 0) continue;
      before.isContinued = true;
      child.rounds += before.rounds;
      if (child.matched === before.matched) child.likeness = Math.max(child.likeness, before.likeness);
    }
    return siblings;
  };

  const candidates = childrenOf(undefined);
  for (const candidate of candidates) candidates.push(...childrenOf(candidate));
  return candidates;
}

/** Of several replies to the same messages, the history follows the one that its own is most like. */
function ruleOutRegenerated<Turn>(siblings: Candidate<Turn>[]): void {
  if (siblings.length < 2) return;
  const most = new Map<string, number>();
  for (const { inputs, likeness } of siblings)
    most.set(inputs.join(), Math.max(likeness, most.get(inputs.join()) ?? 0));
  for (const sibling of siblings) {
    if (sibling.likeness !== most.get(sibling.inputs.join()))
      Object.assign(sibling, { matched: 0, likeness: 0 });
  }
}

function bestOf<Turn extends Exchange>(
  candidates: Candidate<Turn>[],
  segments: Segment[],
  tip: Candidate<Turn> | undefined,
): Candidate<Turn> | undefined {
  const last = segments.at(-1) as Segment;
  const resultsFor = resultFinder(last);
  const hasReplies = segments.some(({ replies }) => replies > 0);
  const answersCalls = ({ matched }: Candidate<Turn>): boolean =>
    segments[matched] === last && last.ending?.isResult === true;

  const fits = (candidate: Candidate<Turn>): boolean => {
    const { link, matched, likeness, isContinued } = candidate;
    // From a client that sends only what is new, a first message that repeats an old one does so by chance.
    const isChance = matched === 0 || (matched === 1 && tip?.link.turn.partial === "none");
    if (!hasReplies && candidate !== tip && isChance) return false;
    // If the turn's own request ended in the same way, this one regenerates it.
    const isRepeat =
      segments[matched] === last && (link.turn.others ?? link.turn.inputs).at(-1) === last.ending?.digest;
    if (!answersCalls(candidate)) return !isContinued && !isRepeat && (matched > 0 || likeness > 0);
    const isLate = !isRepeat && link.turn.unanswered?.includes(last.results.at(-1)?.callId ?? "");
    return isLate || resultsFor(link.turn).size > 0;
  };
  // Each entry counts only if all those before it are equal.
  const rank = (candidate: Candidate<Turn>): number[] => {
    const { matched, likeness, rounds, users, order } = candidate;
    const isSameToolRound = answersCalls(candidate) && rounds === last.replies;
    // A client that last sent only part of its history goes on from the latest turn. Any other starts at the first message.
    const suitsClient = tip?.link.turn.partial ? candidate === tip : matched === users;
    return [matched, likeness, Number(isSameToolRound), Number(suitsClient), order];
  };
  return highest(candidates.filter(fits), rank);
}

/** The item whose rank is highest in the first place where ranks differ. */
function highest<Item>(items: Item[], rankOf: (item: Item) => number[]): Item | undefined {
  let best: { item: Item; rank: number[] } | undefined;
  for (const item of items) {
    const rank = rankOf(item);
    const lead = best?.rank.map((value, place) => (rank[place] as number) - value).find(Boolean);
    if (!best || (lead ?? 0) > 0) best = { item, rank };
  }
  return best?.item;
}

/** Decorations stand at a reply's ends, so no more than this much of each end is searched. */
const SEARCHED_LENGTH = 4096;

/** Gives 3 if the segment has the turn's reply unchanged, and otherwise 1 for each end of that reply that it has. */
function likenessOf({ replies, excerpts }: Exchange, { others, asked, text }: Segment): number {
  if (replies.some((reply) => others.has(reply) || asked.has(reply))) return 3;
  if (!excerpts || text === "") return 0;
  const [opening, ending] = excerpts;
  const has = (excerpt: string): boolean =>
    text.slice(0, SEARCHED_LENGTH).includes(excerpt) || text.slice(-SEARCHED_LENGTH).includes(excerpt);
  return Number(has(opening) || opening.startsWith(text)) + Number(has(ending));
}

/** Gives the digests of a turn's user messages. 0.1.0 stored them in one list with those of other messages. */
function userInputsReader(segments: Segment[]): (turn: Exchange, before: Exchange | undefined) => string[] {
  let users: Map<string, string> | undefined;
  let others: Set<string> | undefined;
  return (turn, before) => {
    if (turn.others) return turn.inputs;
    users ??= new Map(segments.map(({ wholeUser, user }) => [wholeUser, user]));
    others ??= new Set(segments.flatMap((segment) => [...segment.others]));
    const results = before?.clientCalls.length ?? 0;
    return turn.inputs.flatMap(
      (input, index) => users?.get(input) ?? (index < results || others?.has(input) ? [] : input),
    );
  };
}

/**
 * The Knuth-Morris-Pratt automaton, which keeps matching linear even if a user says the same thing in every turn.
 * Given how many items from the start of `pattern` a sequence ends in, it says how many after one more item.
 */
function prefixMatcher(pattern: string[]): (matched: number, item: string) => number {
  /** For each length of a match, the next shorter match that it ends in. */
  const shorter = [0, 0];
  const advance = (matched: number, item: string): number => {
    let length = matched;
    while (length > 0 && pattern[length] !== item) length = shorter[length] as number;
    return pattern[length] === item ? length + 1 : 0;
  };
  for (const item of pattern.slice(1)) shorter.push(advance(shorter.at(-1) as number, item));
  return advance;
}
