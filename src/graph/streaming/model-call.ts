import type { BaseMessage } from "@langchain/core/messages";
import type { JsonObject } from "../../core/json.ts";
import type { ToolCall } from "../../core/messages.ts";
import type { Dialect } from "../../core/request.ts";
import type { CallDelta } from "../calls/mender.ts";
import { argumentsText, parsedCalls } from "../calls/read.ts";
import { type Piece, piecesOf } from "../content.ts";
import { newSpeaker, type Speaker, type TokenOrder } from "./token-order.ts";

export interface StreamRules {
  /** The tools whose calls stream as they are written. */
  streamedTools: ReadonlySet<string>;
  namespacedTools: Dialect["namespacedTools"];
  /** The client will parse the text as JSON, so a call that writes prose is left out. */
  jsonOnly: boolean;
}

/** Turns the chunks of one model call in a streamable node into run events. */
export class ModelCall {
  /** What the model wrote, once it has finished, unless its text was left out. */
  message: BaseMessage | undefined;
  readonly #order: TokenOrder;
  readonly #rules: StreamRules;
  readonly #speaker: Speaker;
  /** How much of each tool call has gone out. */
  #sent: Map<ToolCall, "name" | "arguments"> | undefined;
  #text: "undecided" | "sent" | "muted";
  #sawToken = false;

  constructor(order: TokenOrder, rules: StreamRules, namespace: unknown) {
    this.#order = order;
    this.#speaker = newSpeaker(namespace);
    this.#rules = rules;
    this.#text = rules.jsonOnly ? "undecided" : "sent";
  }

  /** Not every integration passes its chunk. */
  token(
    token: string,
    chunk: BaseMessage | undefined,
    deltas: CallDelta[] | undefined,
  ): Promise<void> | undefined {
    this.#sawToken = true;
    if (!chunk) return token ? this.#say({ type: "text", text: token }) : undefined;

    let behind: Promise<void> | undefined;
    for (const piece of piecesOf(chunk)) behind = this.#say(piece) ?? behind;
    if (deltas) for (const delta of deltas) behind = this.#sayCall(delta) ?? behind;
    return behind;
  }

  end(message: BaseMessage | undefined): void {
    if (message && !this.#sawToken) for (const piece of piecesOf(message)) this.#say(piece);
    if (message && parsedCalls(message).some((call) => !this.#rules.streamedTools.has(call.name))) {
      this.#order.say(this.#speaker, { type: "break" });
    }
    if (this.#text === "sent") this.message = message;
    this.#order.finish(this.#speaker);
  }

  retract(): void {
    this.#order.retract(this.#speaker);
  }

  #say(piece: Piece): Promise<void> | undefined {
    if (piece.type === "text" && this.#text !== "sent") {
      const start = piece.text.trimStart()[0];
      if (this.#text === "undecided" && start) this.#text = start === "{" || start === "[" ? "sent" : "muted";
      if (this.#text !== "sent") return undefined;
    }
    return this.#order.say(this.#speaker, piece);
  }

  #sayCall([call, added]: CallDelta): Promise<void> | undefined {
    const { id, name } = call;
    if (!this.#rules.streamedTools.has(name)) return undefined;
    this.#sent ??= new Map();
    const sent = this.#sent.get(call);
    if (!sent) {
      const declaredAs = this.#rules.namespacedTools?.get(name);
      this.#order.say(this.#speaker, { type: "call", id, name, declaredAs });
    }

    // Blank arguments are held back, because if they stay blank the client gets `{}`.
    const isWriting = sent === "arguments" || call.arguments.trim() !== "";
    this.#sent.set(call, isWriting ? "arguments" : "name");
    const text = sent === "arguments" ? argumentsText(added) : call.arguments;
    return isWriting && text ? this.#order.say(this.#speaker, { type: "arguments", id, text }) : undefined;
  }
}

/** What LangChain tells a callback about a model call. */
export interface CallStart {
  tags: string[] | undefined;
  metadata: JsonObject | undefined;
  messages: BaseMessage[];
  params: JsonObject | undefined;
}
