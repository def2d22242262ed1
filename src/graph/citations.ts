import type { BaseMessage } from "@langchain/core/messages";
import type { Citation } from "../core/events.ts";
import { isObject, type JsonObject, objectsIn } from "../core/json.ts";
import type { CitationFields } from "./client-events.ts";
import { marksOf, pieceOf } from "./content.ts";

/** The web sources of an answer, without repeats: first those in its message, then those that nodes wrote. */
export function citationsOf(
  text: string,
  message: BaseMessage | undefined,
  written: CitationFields[],
): Citation[] {
  const place = (index: number | undefined, fallback: number): number =>
    Number.isInteger(index) ? Math.max(0, Math.min(text.length, index as number)) : fallback;

  const unique = new Map<string, Citation>();
  for (const fields of [...(message ? annotationsOf(message, text) : []), ...written]) {
    const startIndex = place(fields.startIndex, 0);
    const endIndex = Math.max(startIndex, place(fields.endIndex, text.length));
    const title = typeof fields.title === "string" && fields.title !== "" ? fields.title : fields.url;
    unique.set(`${startIndex} ${endIndex} ${fields.url}`, { url: fields.url, title, startIndex, endIndex });
  }
  return [...unique.values()];
}

function* annotationsOf(message: BaseMessage, text: string): Generator<CitationFields> {
  let offset = 0;
  for (const block of objectsIn(message.content)) {
    const piece = pieceOf(block);
    if (piece?.type !== "text") continue;
    const end = offset + piece.text.length;
    yield* fromAnnotations(block.annotations, offset, end);
    // Anthropic's citations have no offsets, and cover their whole block.
    yield* fromAnnotations(block.citations, offset, end);
    offset = end;
  }
  yield* fromAnnotations(message.additional_kwargs.annotations, 0, text.length);
  yield* fromGrounding(marksOf(message).groundingMetadata, text);
}

function* fromAnnotations(annotations: unknown, start: number, end: number): Generator<CitationFields> {
  for (const annotation of objectsIn(annotations)) {
    const fields = isObject(annotation.url_citation) ? annotation.url_citation : annotation;
    if (typeof fields.url !== "string") continue;
    const from = fields.startIndex ?? fields.start_index;
    const to = fields.endIndex ?? fields.end_index;
    yield {
      url: fields.url,
      title: fields.title as string | undefined,
      startIndex: typeof from === "number" ? start + from : start,
      endIndex: typeof to === "number" ? start + to : end,
    };
  }
}

/** Google counts its offsets in bytes, so a span is found by its text. */
function* fromGrounding(grounding: unknown, text: string): Generator<CitationFields> {
  if (!isObject(grounding)) return;
  const sources = objectsIn(grounding.groundingChunks);
  for (const support of objectsIn(grounding.groundingSupports)) {
    const quoted = String((support.segment as JsonObject | undefined)?.text ?? "");
    const startIndex = quoted ? text.indexOf(quoted) : -1;
    const span = startIndex === -1 ? {} : { startIndex, endIndex: startIndex + quoted.length };
    for (const index of [support.groundingChunkIndices].flat()) {
      const web = sources[Number(index)]?.web;
      if (isObject(web) && typeof web.uri === "string")
        yield { url: web.uri, title: web.title as string, ...span };
    }
  }
}
