import assert from "node:assert/strict";
import { once } from "node:events";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { createParser } from "eventsource-parser";
import { API_KEY } from "../servers/script.js";

// Its timeout is below the servers', so that it never reuses a connection that is being closed.
const agent = new Agent({ keepAlive: true, timeout: 3000 });

/** Gives the response once its headers have come. Without a body it is a GET. */
export async function open({ port }, path, body, extraHeaders) {
  const method = body ? "POST" : "GET";
  const headers = { authorization: `Bearer ${API_KEY}`, "content-type": "application/json", ...extraHeaders };
  const outgoing = request({ host: "127.0.0.1", port, path, method, headers, agent });
  const [response] = await once(outgoing.end(JSON.stringify(body)), "response");
  if (response.statusCode !== 200) assert.fail(`${path}: ${response.statusCode} ${await text(response)}`);
  return response.setEncoding("utf8");
}

/** Gives a stream's events, or a JSON body as the only one. */
export async function read(response, onEvent) {
  if (response.headers["content-type"].includes("json")) return [JSON.parse(await text(response))];
  const events = [];
  const parser = createParser({
    onEvent({ data }) {
      if (data === "[DONE]") return;
      events.push(JSON.parse(data));
      onEvent?.(events.at(-1));
    },
  });
  for await (const chunk of response) parser.feed(chunk);
  return events;
}

export async function send(server, path, body, headers) {
  return read(await open(server, path, body, headers));
}
