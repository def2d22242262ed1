import type { Context } from "../context/context.ts";
import { isDisconnect, sleep } from "../core/async.ts";
import type { RunEvent } from "../core/events.ts";
import type { EventStream } from "../http/event-stream.ts";
import { errorBody } from "../openai/errors.ts";
import { KEEP_ALIVE } from "../openai/frames.ts";
import { ResponsesEncoder } from "../openai/responses/encode.ts";
import { EventWriter } from "../openai/responses/event-writer.ts";
import { asQueued, type ResponseResource } from "../openai/responses/resource.ts";
import { findResponse } from "../responses/responses.ts";
import { streamReply } from "../run/deliver.ts";
import { BATCH_MS, readLog } from "./event-log.ts";
import { continueIfLapsed } from "./jobs.ts";

/** The pause between two reads of the log, which grows while the run is silent. */
const SHORTEST_PAUSE_MS = BATCH_MS / 2;
const LONGEST_PAUSE_MS = 500;

/** After this many reads that find nothing, the response itself is read. */
const SILENT_READS = 5;

/** Streams a background response from its log, on whichever instance the request has reached. */
export function followJob(context: Context, response: ResponseResource, startingAfter?: number): EventStream {
  return streamReply(
    context,
    (stream) => stream.write(KEEP_ALIVE),
    async (stream) => {
      const events = new EventWriter(stream.write, startingAfter);
      const encoder = new ResponsesEncoder(asQueued(response), events);
      try {
        encoder.end(await relay(context, response.id, encoder, stream));
      } catch (error) {
        // Only this reading has failed. The run may go on, and the client may ask again.
        if (!isDisconnect(error, context.abort.signal)) events.abort(errorBody(context.report(error)));
      }
    },
  );
}

/** Gives the final response once all of its events have been encoded. */
async function relay(
  context: Context,
  id: string,
  encoder: ResponsesEncoder,
  stream: EventStream,
): Promise<ResponseResource> {
  let { key, position } = (await findResponse(context, id)).record;
  let silentReads = 0;
  for (let pauseMs = SHORTEST_PAUSE_MS; ; await sleep(pauseMs, context.abort.signal)) {
    const page = await readLog(context.session, { key, position });
    position = page.position;
    for (const event of page.events) {
      encoder.push(event);
      const behind = stream.backPressure();
      if (behind) await behind;
    }
    if (endsRun(page.events.at(-1))) return (await findResponse(context, id)).response;

    pauseMs = page.batches > 0 ? SHORTEST_PAUSE_MS : Math.min(pauseMs * 1.5, LONGEST_PAUSE_MS);
    silentReads = page.batches > 0 ? 0 : silentReads + 1;
    if (silentReads < SILENT_READS) continue;
    silentReads = 0;
    // A silent run may have been deleted, or have lost its process.
    continueIfLapsed(context, await findResponse(context, id));
  }
}

function endsRun(event: RunEvent | undefined): boolean {
  return event?.type === "finish" || event?.type === "fail" || event?.type === "cancel";
}
