import type { Failure } from "./errors.ts";
import type { ToolCall } from "./messages.ts";
import type { ApprovalRequest } from "./native-approvals.ts";
import type { NamespacedName } from "./request.ts";

/** What a run tells its client. Both APIs encode these, and nothing else. */
export type RunEvent =
  | { type: "text" | "reasoning" | "refusal"; text: string }
  /** Any further text starts a new paragraph or message. */
  | { type: "break" }
  /** An attempt failed, so its text is no part of the result. `paragraph` counts the breaks before that text. */
  | { type: "retract"; paragraph: number }
  | ({ type: "call" } & Omit<ClientCall, "arguments">)
  | { type: "arguments"; id: string; text: string }
  /** The citations count their offsets in `text`, which has just been sent. */
  | { type: "citations"; text: string; citations: Citation[] }
  | { type: "client"; event: ClientEvent }
  /** One of the graph's own tools has started or ended. `approvalId` names the request that allowed it. */
  | { type: "tool"; activity: ToolActivity; serverLabel?: string; approvalId?: string }
  | { type: "approval"; request: ApprovalRequest }
  | { type: "heartbeat" }
  /** Another process has taken over, so the output so far is no part of the result. */
  | { type: "restart" }
  | { type: "finish"; usage: Usage; finishedAt: number; incomplete?: IncompleteReason }
  | { type: "fail"; error: Failure }
  | { type: "cancel" };

/** A call to one of the client's tools. */
export interface ClientCall extends ToolCall {
  declaredAs?: NamespacedName;
}

/** A call to one of the graph's visible tools. It is reported when it starts, and under the same id when it ends. */
export interface ToolActivity extends ToolCall {
  /** A tool that stops to ask a question is `incomplete`. It starts again, under a new id, with the answer. */
  status: "in_progress" | "completed" | "failed" | "incomplete";
  /** Only a completed call has one. */
  output?: string;
}

export interface ClientEvent {
  type: "status" | "progress" | "artifact";
  namespace: string[];
  data: unknown;
}

export interface Citation {
  url: string;
  title: string;
  startIndex: number;
  endIndex: number;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  totalTokens: number;
  cachedTokens: number;
  cacheWriteTokens: number;
  reasoningTokens: number;
}

export type IncompleteReason = "max_output_tokens" | "content_filter";

/** What a run says last. Anywhere else, an answer is a person's answer to a question. */
export interface FinalAnswer {
  text: string;
  calls?: ClientCall[];
  approvals?: ApprovalRequest[];
  citations?: Citation[];
  reasoning?: string;
  refusal?: string;
  incomplete?: IncompleteReason;
}

/** How a run ended. It is plain JSON, and enough to send the same reply again. */
export interface Outcome {
  /** What was emitted while the graph ran, with consecutive deltas joined. */
  streamed: RunEvent[];
  /** The visible tools, and the text around them, for a client that was streamed nothing. */
  steps?: RunEvent[];
  answer: FinalAnswer;
  usage: Usage;
  /** Unix seconds. */
  finishedAt: number;
  /** On a thread, the id of the reply that first sent this outcome. A replay of it has another id. */
  origin?: string;
  /** The thread that it came from. */
  thread?: ThreadRun;
  paused?: boolean;
  replayed?: boolean;
}

/** Where on a thread a reply came from. */
export interface ThreadRun {
  /** The thread's id. */
  id: string;
  /** The id of the run that started the turn. */
  turnId: string;
  /** The id of the run that made the reply. A reply that only shows a pause again has none. */
  runId?: string;
}

/** Takes an event at once. It returns a promise while the reader is behind. */
export type Emit = (event: RunEvent) => Promise<void> | undefined;

/** Folds run events into one API's reply and, if it was given a writer, its frames. */
export interface Encoder<Reply = unknown> {
  push(event: RunEvent): void;
  reply(): Reply;
  /** Writes the frames that tell the client it has everything. */
  end(): void;
}

export function noUsage(): Usage {
  return {
    inputTokens: 0,
    outputTokens: 0,
    totalTokens: 0,
    cachedTokens: 0,
    cacheWriteTokens: 0,
    reasoningTokens: 0,
  };
}

/** Adds an event to a log, joined to the last one if it continues it. */
export function appendJoined(log: RunEvent[], event: RunEvent): void {
  const last = log[log.length - 1];
  const continues = last?.type === event.type && (!("id" in last) || ("id" in event && last.id === event.id));
  if (continues && "text" in last && "text" in event) last.text += event.text;
  else log.push({ ...event });
}

/** What a whole reply shows of a run that used a visible tool: all that would stream, less failed attempts. */
export function stepsIn(events: RunEvent[]): RunEvent[] | undefined {
  if (!events.some(({ type }) => type === "tool")) return undefined;
  const retracted = new Set(events.flatMap((event) => (event.type === "retract" ? event.paragraph : [])));
  let paragraph = 0;
  return events.filter(({ type }) => {
    if (type === "break") paragraph++;
    if (type === "text") return !retracted.has(paragraph);
    return type === "tool" || type === "break" || type === "reasoning";
  });
}

/** The same citations, counted in `sent`, which ends with the cited text (white space aside). */
export function citationsIn(sent: string, cited: { text: string; citations: Citation[] }): Citation[] {
  const found = sent.lastIndexOf(cited.text);
  const offset = found === -1 ? sent.length - cited.text.length : found;
  const place = (index: number): number => Math.max(0, Math.min(sent.length, index + offset));
  return cited.citations.map((citation) => ({
    ...citation,
    startIndex: place(citation.startIndex),
    endIndex: place(citation.endIndex),
  }));
}
