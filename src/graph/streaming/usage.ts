import type { AIMessage, BaseMessage, UsageMetadata } from "@langchain/core/messages";
import { noUsage, type Usage } from "../../core/events.ts";
import type { JsonObject } from "../../core/json.ts";
import type { Spending } from "../run.ts";
import type { CallStart } from "./model-call.ts";

interface OpenCall {
  /** The model that the graph asked for, if its integration says. */
  model: string | undefined;
  /** What the call's chunks have reported. It still counts if the call fails or is broken off. */
  partial: UsageMetadata[];
}

const UNKNOWN_MODEL = "unknown";

/** Adds up what the model calls of a run report. */
export class UsageMeter {
  readonly #spending: Spending;
  readonly #calls = new Map<string, OpenCall>();

  constructor(spending: Spending) {
    this.#spending = spending;
  }

  /** A call counts as unreported until it ends, because no callback tells of one that was broken off. */
  start(runId: string, { metadata, params }: CallStart): void {
    const asked = metadata?.ls_model_name ?? (params?.invocation_params as JsonObject | undefined)?.model;
    this.#calls.set(runId, { model: nameOf(asked), partial: [] });
    this.#spending.callsWithUnknownUsage++;
  }

  chunk(runId: string, reported: UsageMetadata): void {
    const call = this.#calls.get(runId);
    if (!call) return;
    call.partial.push(reported);
    this.#add(call.model, reported, 1);
  }

  /** A call's final report replaces what its chunks reported. Older integrations report only `totals`. */
  end(runId: string, message: BaseMessage | undefined, totals: JsonObject | undefined): void {
    const call = this.#calls.get(runId);
    if (!call) return;
    this.#calls.delete(runId);
    const reported = (message as AIMessage | undefined)?.usage_metadata ?? fromTotals(totals);
    if (!reported) return;

    for (const partial of call.partial) this.#add(call.model, partial, -1);
    const answered = message?.response_metadata as JsonObject | undefined;
    this.#add(call.model ?? nameOf(answered?.model_name ?? answered?.model), reported, 1);
    this.#spending.callsWithUnknownUsage--;
  }

  #add(model: string | undefined, reported: UsageMetadata, sign: 1 | -1): void {
    const { usage, usageByModel } = this.#spending;
    const name = model ?? UNKNOWN_MODEL;
    const ofModel = usageByModel.get(name) ?? noUsage();
    addTo(usage, reported, sign);
    addTo(ofModel, reported, sign);
    if (ofModel.totalTokens === 0) usageByModel.delete(name);
    else usageByModel.set(name, ofModel);
  }
}

function nameOf(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

function fromTotals(totals: JsonObject | undefined): UsageMetadata | undefined {
  const { promptTokens, completionTokens, totalTokens } = totals ?? {};
  if (!promptTokens && !completionTokens && !totalTokens) return undefined;
  return {
    input_tokens: promptTokens,
    output_tokens: completionTokens,
    total_tokens: totalTokens,
  } as UsageMetadata;
}

function addTo(usage: Usage, reported: UsageMetadata, sign: 1 | -1): void {
  const count = (value: unknown): number => (Number.isSafeInteger(value) ? sign * (value as number) : 0);
  const input = count(reported.input_tokens);
  const output = count(reported.output_tokens);
  usage.inputTokens += input;
  usage.outputTokens += output;
  usage.totalTokens += count(reported.total_tokens) || input + output;
  usage.cachedTokens += count(reported.input_token_details?.cache_read);
  usage.cacheWriteTokens += count(reported.input_token_details?.cache_creation);
  usage.reasoningTokens += count(reported.output_token_details?.reasoning);
}
