import type { BaseCheckpointSaver } from "@langchain/langgraph";
import {
  at,
  isResult,
  isWithin,
  listMarked,
  namespaceOf,
  type Position,
  RESUME,
  RETURN,
  ROOT,
  runsInside,
  type Site,
  spansTurns,
} from "./layout.ts";

/** What a resume that failed has left in the checkpoints. */
export interface FailedResume {
  /** Whether the task that asked has finished, and so will not ask again. */
  hasFinished(site: Site): boolean;
  /** Whether the answer has led to work whose result is stored, so that no other answer can undo it. */
  wasActedOn(site: Site): boolean;
}

export async function readFailedResume(
  saver: BaseCheckpointSaver,
  key: string,
  pause: Position,
): Promise<FailedResume> {
  const [since, ...heads] = await Promise.all([
    listMarked(saver, at(key), { leg: pause.leg }),
    ...Object.entries(pause.heads).map(([namespace, id]) => saver.getTuple(at(key, namespace, id))),
  ]);
  const movedOn = since.map(({ config }) => namespaceOf(config));
  const writes = heads.flatMap((tuple) => tuple?.pendingWrites ?? []);
  const tasksThatWrote = (test: (channel: string) => boolean): string[] =>
    writes.filter(([, channel]) => test(channel)).map(([taskId]) => taskId);

  const finished = tasksThatWrote(isResult);
  // A `task()` that finished on an answer of its own says nothing about the other answers.
  const unrelated = new Set([...(pause.returned ?? []), ...tasksThatWrote((channel) => channel === RESUME)]);
  const hasTaskReturned = tasksThatWrote((channel) => channel === RETURN).some((id) => !unrelated.has(id));

  const hasFinished = (site: Site): boolean =>
    movedOn.some((each) => each === site.namespace || each === ROOT) ||
    finished.some((id) => isWithin(site, id));
  const hasStartedSubgraph = ({ taskId }: Site): boolean =>
    movedOn.some((namespace) => runsInside(namespace, taskId) || spansTurns(namespace));
  return {
    hasFinished,
    wasActedOn: (site) => hasFinished(site) || hasTaskReturned || hasStartedSubgraph(site),
  };
}
