import { quote } from "../../core/errors.ts";
import { type JsonObject, objectsIn } from "../../core/json.ts";

export type Path = (string | number)[];

/** What a Standard Schema says of a value. */
export type Validation =
  | { value: JsonObject; issues?: undefined }
  | { issues: { message: string; path?: (PropertyKey | { key: PropertyKey })[] }[] };

export type Validate = (value: unknown) => Validation;

export function describeIssue({ issues: [issue] }: Extract<Validation, { issues: unknown[] }>): string {
  const path = issue?.path?.map((step) => String(typeof step === "object" ? step.key : step)) ?? [];
  return `${quote(path.join("."))}: ${issue?.message.slice(0, 300)}`;
}

/** These JSON Schemas, and the members of their unions and intersections. */
export function alternatives(fields: unknown): JsonObject[] {
  return objectsIn(fields).flatMap((field) => [
    field,
    ...[field.anyOf, field.oneOf, field.allOf].flatMap(alternatives),
  ]);
}
