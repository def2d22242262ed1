// A native approval is a yes-or-no question in the shape that a client's own approval flow knows. Some clients
// send back nothing of it but its id, so that id ends in a token which holds all that is needed to find the pause.
import { digest } from "./ids.ts";
import { parseOrUndefined } from "./json.ts";
import { CALL_ID_PREFIX } from "./request.ts";

/** What the person is asked to approve. */
export interface Action {
  name: string;
  /** A JSON object. */
  arguments: string;
}

export interface ApprovalRequest extends Action {
  token: string;
  serverLabel: string;
}

/** What a token says. Like a thread id in a request, it finds only its sender's own threads. */
export interface ApprovalAddress {
  threadId: string;
  /** The question's id. One question may cover several actions. */
  callId: string;
  index: number;
  /** By this, the tool call that follows is linked to its approval. */
  actionDigest: string;
}

/** A person's yes or no to one action. */
export interface GivenApproval extends Pick<ApprovalAddress, "index" | "actionDigest"> {
  /** The id under which the client knows the request. */
  requestId: string;
  approve: boolean;
  reason: string | undefined;
}

/** Marks the interrupt calls that stand for approval requests in a history, which the client never saw as calls. */
export const APPROVAL_KIND = "approval";

const TOKEN = /^([0-9a-f]{27})([0-9a-f]{8})(\d{1,6})_([\w-]+)$/;

/** An id goes into URLs, so each other character of a thread's name becomes `_` and its code. */
export function toToken({ threadId, callId, index, actionDigest }: ApprovalAddress): string {
  const name = threadId.replace(
    /[^a-z\d-]/gi,
    (unit) => `_${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  return `${callId.slice(CALL_ID_PREFIX.length)}${actionDigest}${index}_${name}`;
}

export function readToken(token: string): ApprovalAddress | undefined {
  const [, question, actionDigest, index, name] = TOKEN.exec(token) ?? [];
  if (!actionDigest || !name) return undefined;
  const threadId = name.replace(/_([0-9a-f]{4})/g, (_escape, code) =>
    String.fromCharCode(Number.parseInt(code, 16)),
  );
  return { threadId, callId: CALL_ID_PREFIX + question, index: Number(index), actionDigest };
}

export function digestOfAction(action: Action): string {
  return digest(action.name, parseOrUndefined(action.arguments)).slice(0, 8);
}
