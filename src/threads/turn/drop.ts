import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { type BaseCheckpointSaver, type CheckpointTuple, InvalidUpdateError } from "@langchain/langgraph";
import { randomId } from "../../core/ids.ts";
import { isObject, objectsIn } from "../../core/json.ts";
import { compiledOf, type Runnable, withCheckpointer } from "../../graph/compiled.ts";
import { messagesIn } from "../../graph/content.ts";
import { INPUT_ID_PREFIX } from "../../graph/messages.ts";
import { asDropped, finishedTaskIds, returnedValues } from "../checkpoints/dropped-turn.ts";
import { at, listMarked, type Position, ROOT } from "../checkpoints/layout.ts";
import { type ClosedTurn, type TurnResult, turnEnd } from "../state.ts";

type Closer = ClosedTurn["closers"][number];

/** Shows the graph a turn's last checkpoint as the next turn must find it, and any other as it is. */
export function viewAfter(
  graph: Runnable,
  { runId, end }: Pick<ClosedTurn, "runId" | "end">,
): (tuple: CheckpointTuple) => CheckpointTuple {
  const wasDropped = runId === undefined;
  return (tuple) =>
    wasDropped && tuple.checkpoint.id === end.checkpointId
      ? asDropped(tuple, compiledOf(graph), end.keptTaskIds ?? [])
      : tuple;
}

/** The graph's state as a turn left it. */
export async function stateAfter(
  graph: Runnable,
  saver: BaseCheckpointSaver,
  key: string,
  turn: Pick<ClosedTurn, "runId" | "end">,
): Promise<unknown> {
  const view = viewAfter(graph, turn);
  const viewing: Partial<BaseCheckpointSaver> = {
    getTuple: (config) => saver.getTuple(config).then((tuple) => tuple && view(tuple)),
    getDeltaChannelHistory: (options) => saver.getDeltaChannelHistory(options),
  };
  const { values } = await withCheckpointer(graph, viewing as BaseCheckpointSaver, (copy) =>
    compiledOf(copy).getState(at(key, ROOT, turn.end.checkpointId)),
  );
  return values;
}

/**
 * Ends a turn where it stands, with a result for each tool call that it left open. `toolOutputs` come from
 * a node that did not finish. It gives nothing if the turn's checkpoints are gone.
 */
export async function dropTurn(
  graph: Runnable,
  saver: BaseCheckpointSaver,
  key: string,
  pause: Position,
  toolOutputs: unknown[] = [],
): Promise<TurnResult | undefined> {
  const [reached] = await listMarked(saver, at(key, ROOT), { leg: pause.leg }, 1);
  const tuple = reached ?? (await saver.getTuple(at(key, ROOT, pause.heads[ROOT])));
  if (!tuple) return undefined;

  const returned = objectsIn(returnedValues(tuple)).map(({ message }) => message);
  const keeping = async (keptTaskIds: string[]): Promise<TurnResult> => {
    const state = await stateAfter(graph, saver, key, {
      end: { checkpointId: tuple.checkpoint.id, keptTaskIds },
    });
    const closers = closersOf(messagesIn(state), [...returned, ...toolOutputs]);
    return {
      end: { ...turnEnd(tuple.checkpoint, state), keptTaskIds },
      closers,
      replies: [],
      clientCalls: [],
    };
  };
  return keeping(finishedTaskIds(tuple)).catch((error) => {
    // Results that contradict each other must not leave the thread unusable.
    if (error instanceof InvalidUpdateError) return keeping([]);
    throw error;
  });
}

function closersOf(messages: unknown[], toolOutputs: unknown[]): Closer[] {
  const asking = messages.findLastIndex((message) => AIMessage.isInstance(message));
  const settled = resultsIn(messages.slice(asking + 1));
  const finished = resultsIn(toolOutputs);

  return ((messages[asking] as AIMessage | undefined)?.tool_calls ?? []).flatMap(({ id: callId, name }) => {
    if (!callId || settled.has(callId)) return [];
    // The model must learn that a tool did run, or it would call it again.
    const result = finished.get(callId);
    if (result) return { callId, name, content: result.text, failed: result.status === "error" };
    return { callId, name, content: "This call was not completed: the user moved on.", failed: true };
  });
}

function resultsIn(messages: unknown[]): Map<string, ToolMessage> {
  const results = messages.filter((message) => ToolMessage.isInstance(message));
  return new Map(results.map((result) => [result.tool_call_id, result]));
}

/** Providers refuse a call without a result, so the results go ahead of whatever an adapter built. */
export function withClosers(input: unknown, closers: Closer[]): unknown {
  if (closers.length === 0 || !isObject(input) || input.messages === undefined) return input;
  const results: BaseMessage[] = closers.map(
    ({ callId, name, content, failed }) =>
      new ToolMessage({
        id: INPUT_ID_PREFIX + randomId(),
        tool_call_id: callId,
        name,
        content,
        status: failed ? "error" : "success",
      }),
  );
  return { ...input, messages: results.concat(input.messages as BaseMessage[]) };
}
