// A thread's record is rewritten twice in each turn, so it must not grow with the thread. Its older turns are
// records of their own, which never change. Each is the parent of the next, so all are read in one round trip:
//
//   page 1 <- page 2 <- the thread, with its newest turns

import { randomId } from "../core/ids.ts";
import { decode, encode, recordKey } from "../storage/records.ts";
import type { NewRecord, StoredRecord } from "../storage/store.ts";
import type { ClosedTurn, Thread, TurnPage } from "./state.ts";

const TURNS_IN_PAGE = 4;

/** The whole thread, from its own record's part and the records of its pages. */
export function joinPages(thread: Thread, records: StoredRecord[]): Thread {
  const pages = records.map((record) => ({ key: record.key, turns: decode<ClosedTurn[]>(record) }));
  const turns = [...pages.flatMap((page) => page.turns), ...thread.turns];
  return { ...thread, turns, pages, lastPage: undefined };
}

/** The thread as its own record holds it. */
export function withoutPages(thread: Thread): Thread {
  const pages = currentPages(thread);
  const turns = thread.turns.slice(pages.flatMap((page) => page.turns).length);
  return { ...thread, turns, pages: undefined, lastPage: pages.at(-1)?.key ?? thread.lastPage };
}

/** Moves turns to new pages, and removes the pages of a branch that an edit has left. */
export function repaged(
  threadKey: string,
  thread: Thread,
): { thread: Thread; put: NewRecord[]; remove: string[] } {
  const pages = currentPages(thread);
  const remove = thread.pages?.slice(pages.length).map((page) => page.key) ?? [];
  const put: NewRecord[] = [];
  for (const rest = [...withoutPages(thread).turns]; rest.length > TURNS_IN_PAGE; ) {
    const page = { key: recordKey("turns", randomId()), turns: rest.splice(0, TURNS_IN_PAGE) };
    put.push({
      key: page.key,
      value: encode(page.turns),
      group: threadKey,
      parent: pages.at(-1)?.key ?? thread.lastPage,
    });
    pages.push(page);
  }
  return { thread: { ...thread, pages }, put, remove };
}

/** The pages that the current branch still begins with. */
function currentPages({ pages = [], turns }: Thread): TurnPage[] {
  let index = 0;
  const firstLeft = pages.findIndex((page) => !page.turns.every((turn) => turn === turns[index++]));
  return pages.slice(0, firstLeft === -1 ? undefined : firstLeft);
}
