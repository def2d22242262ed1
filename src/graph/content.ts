import type { BaseMessage } from "@langchain/core/messages";
import { isCommand } from "@langchain/langgraph";
import type { IncompleteReason } from "../core/events.ts";
import { isObject, type JsonObject, objectsIn } from "../core/json.ts";

export type Piece = { type: "text" | "reasoning"; text: string };

/**
 * Reads a message or a chunk as the provider integrations write them. LangChain's own `contentBlocks`
 * costs several times what the rest of a token does.
 */
export function piecesOf({ content, additional_kwargs: extra }: BaseMessage): Piece[] {
  const pieces: Piece[] = [];
  if (typeof content !== "string") {
    for (const block of content) {
      const piece = pieceOf(block);
      if (piece?.text) pieces.push(piece);
    }
  } else if (content !== "") {
    pieces.push({ type: "text", text: content });
  }

  // Some integrations give reasoning both here and as a block.
  const aside = extra?.reasoning_content ?? summaryText(extra?.reasoning);
  if (typeof aside === "string" && aside !== "" && !pieces.some((piece) => piece.type === "reasoning")) {
    pieces.unshift({ type: "reasoning", text: aside });
  }
  return pieces;
}

export function pieceOf(block: unknown): Piece | undefined {
  if (typeof block === "string") return { type: "text", text: block };
  if (!isObject(block)) return undefined;
  const isText = block.type === "text" || block.type === "text_delta" || block.type === "output_text";
  const isReasoning = block.type === "reasoning" || block.type === "thinking";
  if (!isText && !isReasoning) return undefined;
  const text = block.text ?? block.reasoning ?? block.thinking;
  if (typeof text !== "string") return undefined;
  return { type: isText && block.thought !== true ? "text" : "reasoning", text };
}

export function joinPieces(pieces: Piece[], type: Piece["type"]): string {
  let text = "";
  for (const piece of pieces) if (piece.type === type) text += piece.text;
  return text;
}

/** What a provider says about a message. Integrations differ in which of two fields they use. */
export function marksOf(message: BaseMessage): JsonObject {
  return { ...message.additional_kwargs, ...message.response_metadata };
}

function summaryText(reasoning: unknown): string | undefined {
  if (!isObject(reasoning)) return undefined;
  return objectsIn(reasoning.summary)
    .map((part) => part.text ?? "")
    .join("");
}

const INCOMPLETE_REASONS = new Map<string, IncompleteReason>([
  ["length", "max_output_tokens"],
  ["max_tokens", "max_output_tokens"],
  ["max_output_tokens", "max_output_tokens"],
  ["model_context_window_exceeded", "max_output_tokens"],
  ["content_filter", "content_filter"],
  ["safety", "content_filter"],
  ["recitation", "content_filter"],
  ["blocklist", "content_filter"],
  ["prohibited_content", "content_filter"],
  ["spii", "content_filter"],
  ["image_safety", "content_filter"],
]);

/** Why the model stopped early, if it did. */
export function incompleteOf(marks: JsonObject): IncompleteReason | undefined {
  const details = isObject(marks.incomplete_details) ? marks.incomplete_details.reason : undefined;
  for (const reason of [
    details,
    marks.finish_reason,
    marks.stop_reason,
    marks.finishReason,
    marks.done_reason,
  ]) {
    const known = typeof reason === "string" && INCOMPLETE_REASONS.get(reason.toLowerCase());
    if (known) return known;
  }
  return undefined;
}

export function messagesIn(state: unknown): unknown[] {
  return isObject(state) && Array.isArray(state.messages) ? state.messages : [];
}

/** The messages in what a node returns: an update, a `Command` or a list of those. */
export function messagesWritten(output: unknown): unknown[] {
  if (Array.isArray(output)) return output.flatMap(messagesWritten);
  const update = isCommand(output) ? output.update : output;
  if (!isObject(update) || !update.messages) return [];
  return Array.isArray(update.messages) ? update.messages : [update.messages];
}
