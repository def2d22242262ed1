import { invalidValue, quote } from "../../core/errors.ts";
import type { AssistantMessage, Message } from "../../core/messages.ts";
import {
  APPROVAL_KIND,
  type ApprovalAddress,
  type GivenApproval,
  readToken,
} from "../../core/native-approvals.ts";
import { CALL_ID_PREFIX, INTERRUPT_TOOL } from "../../core/request.ts";
import { type ApprovalResponseItem, ownerOfItem, tokenOfItem } from "./items.ts";

/** The questions of one reply, and their answers so far. */
interface Round {
  message: AssistantMessage;
  callIds: Set<string>;
  /** The response that asked them. It is known once one of them is answered. */
  owner: string | undefined;
  /** The denials whose reason may still follow. */
  denials: GivenApproval[];
}

/**
 * Adds approval items to a conversation as the interrupt calls and results that they stand for. So only the
 * approvals that end a request answer anything, and old ones are hidden from the graph, as with any interrupt.
 */
export class ApprovalItems {
  readonly #messages: Message[];
  #round: Round | undefined;
  /** How many of the messages have been checked for one that ends the round. */
  #checked = 0;
  #foreign: { id: string; param: string; at: number } | undefined;

  constructor(messages: Message[]) {
    this.#messages = messages;
  }

  addRequest(id: string): void {
    const address = readToken(tokenOfItem(id));
    if (address) addCall(this.#openRound() ?? this.#newRound(), address);
  }

  /** A client may send a response without its request, or each request directly before its response. */
  addResponse(
    { approval_request_id: requestId, approve, reason }: ApprovalResponseItem,
    param: string,
  ): void {
    const idParam = `${param}.approval_request_id`;
    const address = readToken(tokenOfItem(requestId));
    if (!address) {
      this.#foreign = { id: requestId, param: idParam, at: this.#messages.length };
      return;
    }
    // A graph may ask twice with no text between, and the answers to its first reply are then past.
    const [open, owner] = [this.#openRound(), ownerOfItem(requestId)];
    const round = open && (open.owner ?? owner) === owner ? open : this.#newRound();
    round.owner = owner;
    addCall(round, address);

    const { callId, index, actionDigest } = address;
    const approval = { requestId, index, actionDigest, approve, reason: reason || undefined };
    if (!approve) round.denials.push(approval);
    this.#messages.push({
      role: "tool",
      content: "",
      callId,
      approval,
      params: { callId: idParam, content: param },
    });
  }

  /** The AI SDK sends a denial's reason after it, as the output of a call that never was. This takes such an output. */
  takeReason(callId: string, text: string): boolean {
    const round = this.#openRound();
    if (!round?.denials.length || callId.startsWith(CALL_ID_PREFIX) || round.callIds.has(callId))
      return false;
    const denial = round.denials.shift() as GivenApproval;
    denial.reason ??= text || undefined;
    return true;
  }

  /** Another server's approvals may be part of a history, but a request that ends in one would be misread. */
  checkEnding(): void {
    if (!this.#foreign || this.#messages.slice(this.#foreign.at).some(({ role }) => role !== "tool")) return;
    const { id, param } = this.#foreign;
    throw invalidValue(param, `This server made no approval request with the id ${quote(id)}.`);
  }

  /** The latest round, unless something other than results has followed it. */
  #openRound(): Round | undefined {
    if (!this.#round) return undefined;
    if (this.#messages.slice(this.#checked).some(({ role }) => role !== "tool")) this.#round = undefined;
    this.#checked = this.#messages.length;
    return this.#round;
  }

  #newRound(): Round {
    let message = this.#messages.at(-1);
    if (message?.role !== "assistant") {
      message = { role: "assistant", content: "", calls: [] };
      this.#messages.push(message);
    }
    this.#checked = this.#messages.length;
    this.#round = {
      message,
      callIds: new Set(message.calls.map(({ id }) => id)),
      owner: undefined,
      denials: [],
    };
    return this.#round;
  }
}

function addCall({ message, callIds }: Round, { callId, threadId }: ApprovalAddress): void {
  if (callIds.has(callId)) return;
  callIds.add(callId);
  const args = JSON.stringify({ kind: APPROVAL_KIND, thread_id: threadId });
  message.calls.push({ id: callId, name: INTERRUPT_TOOL, arguments: args });
}
