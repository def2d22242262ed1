import type { ServerEvent } from "../context/options.ts";
import { unixNow } from "../core/ids.ts";

export interface WebhookOptions {
  url: string | URL | undefined;
  /** `whsec_` and then a key in base64, such as `openssl rand -base64 32` prints. */
  secret: string | undefined;
}

const TIMEOUT_MS = 10_000;

const utf8 = new TextEncoder();

/** An `onEvent` hook that posts each event, signed as Standard Webhooks. Any reply but a 2xx is a failure. */
export function webhook({ url = "", secret }: WebhookOptions): (event: ServerEvent) => Promise<void> {
  if (!/^https?:\/\//i.test(String(url)) || !URL.canParse(url)) {
    throw new TypeError("`webhook` needs a `url` that starts with http:// or https://.");
  }
  const keyBytes = decodeSecret(secret);

  return async (event) => {
    const body = JSON.stringify(event);
    // A receiver refuses an old timestamp, so each try is signed afresh.
    const timestamp = String(unixNow());
    const key = await crypto.subtle.importKey("raw", keyBytes, { name: "HMAC", hash: "SHA-256" }, false, [
      "sign",
    ]);
    const signature = await crypto.subtle.sign("HMAC", key, utf8.encode(`${event.id}.${timestamp}.${body}`));
    const response = await fetch(url, {
      method: "POST",
      body,
      headers: {
        "content-type": "application/json",
        "webhook-id": event.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": `v1,${btoa(String.fromCharCode(...new Uint8Array(signature)))}`,
      },
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`The webhook's receiver answered ${response.status}.`);
  };
}

function decodeSecret(secret: string | undefined): Uint8Array<ArrayBuffer> {
  const base64 = /^whsec_((?:[\w+/]{4})*(?:[\w+/]{4}|[\w+/]{3}=?|[\w+/]{2}(?:==)?))$/.exec(
    secret?.trim() ?? "",
  )?.[1];
  if (!base64 || base64.includes("_")) {
    throw new TypeError(
      '`webhook` needs a `secret` of "whsec_" and then a key in base64: see `openssl rand -base64 32`.',
    );
  }
  return Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
}
