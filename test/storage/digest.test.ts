import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { digest } from "../../src/core/ids.ts";

test.each(["", "a", '"\n\\', "\ud800", "\udc00"])(
  "a body that starts with %j keeps its stored digest",
  (start) => {
    const long = start + "😀".repeat(100_000);
    const body = { z: long, a: [start, { text: `${long}"` }], n: 1 };
    const sorted = JSON.stringify(["chat", { a: body.a, n: body.n, z: body.z }]);
    expect(digest("chat", body)).toBe(createHash("sha256").update(sorted).digest("hex").slice(0, 32));
  },
);
