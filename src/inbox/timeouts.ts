import type { Context } from "../context/context.ts";
import { digest } from "../core/ids.ts";
import { isOutageOrLeaseLost } from "../graph/failure.ts";
import type { Entry } from "../threads/inbox-entry.ts";
import { resumeAsAsker, withdraw } from "./answer.ts";

/** Resumes with the graph's `interruptTimeout.resume`, or drops the pause if there is none or it does not fit. */
export async function timeOut(context: Context, entry: Entry): Promise<void> {
  const resume = context.service.graphs.get(entry.model)?.definition.interruptTimeout?.resume;
  const drop = (): Promise<void> => withdraw(context, entry);
  if (resume === undefined) return drop();
  const answer = { value: resume, digest: digest("timeout"), via: "timeout" as const };
  await tryOr(context, () => resumeAsAsker(context, entry, answer), drop);
}

/** An outage or a takeover leaves the work for a later round. Any other failure would only come again. */
export async function tryOr(
  context: Context,
  work: () => Promise<void>,
  instead: () => Promise<void>,
): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (isOutageOrLeaseLost(error)) throw error;
    context.report(error);
    await instead();
  }
}
