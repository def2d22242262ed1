import { ApiError, isLeaseLost, isStoreUnavailable } from "../core/errors.ts";
import { isObject, type JsonObject } from "../core/json.ts";
import { isOverflow } from "./overflow.ts";

/** What the client may be told of an error from a graph, or undefined if nothing. */
export function publicError(error: unknown): ApiError | undefined {
  for (const cause of causes(error)) {
    if (cause instanceof ApiError) return cause;
    const isModels = cause.lc_error_code === "MODEL_RATE_LIMIT";
    if (isModels || cause.status === 429 || cause.statusCode === 429) {
      return new ApiError(429, "A model or service behind this graph is rate limited. Try again later.", {
        code: "rate_limit_exceeded",
        // Without LangChain's mark, the error may come from any API that a node calls, so it is logged.
        cause: isModels ? undefined : error,
      });
    }
    if (isOverflow(cause)) {
      return new ApiError(400, "The conversation is too long for the model behind this graph.", {
        code: "context_length_exceeded",
      });
    }
  }
  return undefined;
}

/** The error and those it wraps: middleware wraps one as a cause, and parallel nodes in a list. */
export function causes(error: unknown): Set<JsonObject> {
  const found = new Set<JsonObject>(isObject(error) ? [error] : []);
  for (const each of found) {
    for (const inner of [each.cause, each.errors].flat()) if (isObject(inner)) found.add(inner);
  }
  return found;
}

/** Whether a run was stopped by the store's outage or by a lost lease, so that another try may succeed. */
export function isOutageOrLeaseLost(error: unknown): boolean {
  const known = publicError(error);
  return isStoreUnavailable(known) || isLeaseLost(known);
}

/** What `interrupt()` throws in a run that has no thread. */
export function lacksCheckpointer(error: unknown): boolean {
  return isObject(error) && error.lc_error_code === "MISSING_CHECKPOINTER";
}

export function pausedWithoutFeature(): Error {
  return new Error(
    'The graph called `interrupt()`, but "interrupts" is not among its `features`. With a langgraph.json, serve it with --interrupts.',
  );
}
