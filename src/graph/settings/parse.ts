import { type ApiError, invalidValue, quote } from "../../core/errors.ts";
import { hasProtoKey, isObject, type JsonObject, objectsIn, parseJson } from "../../core/json.ts";
import { METADATA } from "../../core/request.ts";
import { alternatives, describeIssue, type Path, type Validate } from "./validation.ts";

/** Frozen settings from a request's JSON, or a 400. */
export function parseSettings(json: string, validate: Validate, jsonSchema: JsonObject): JsonObject {
  const given = parseObject(json);
  refuseUnknownKeys(given, [jsonSchema], []);
  const result = validate(given);
  if (result.issues) throw invalid(`Invalid setting ${describeIssue(result)}`);
  return deepFreeze(result.value);
}

/** For a graph without `clientSettings`, every key is an unknown one. */
export function refuseSettings(json: string): undefined {
  refuseUnknownKeys(parseObject(json), [{ properties: {} }], []);
}

export function deepFreeze<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  for (const member of Object.values(value)) deepFreeze(member);
  return Object.freeze(value);
}

function parseObject(json: string): JsonObject {
  let given: unknown;
  try {
    given = parseJson(json);
  } catch (error) {
    throw invalid(`The settings are not valid JSON: ${(error as Error).message}`);
  }
  if (!isObject(given)) throw invalid("The settings must be a JSON object.");
  if (hasProtoKey(given)) throw invalid('The key "__proto__" is not allowed in settings.');
  return given;
}

/** Most schemas drop unknown keys, which would hide a misspelt setting. `given` may fit any of `fields`. */
function refuseUnknownKeys(given: unknown, fields: unknown[], path: Path): void {
  const shapes = alternatives(fields);
  if (shapes.length === 0) return;
  if (Array.isArray(given)) {
    for (const [index, member] of given.entries()) {
      const members = shapes.map(({ items }) => (Array.isArray(items) ? items[index] : items));
      refuseUnknownKeys(member, members, [...path, index]);
    }
  }
  const objects = shapes.filter((shape) => shape.type === "object" || shape.properties);
  if (!isObject(given) || objects.length === 0) return;

  const named = objectsIn(objects.map((shape) => shape.properties));
  const records = objects.filter((shape) => !shape.properties);
  for (const [key, member] of Object.entries(given)) {
    const members = [
      ...named.filter((properties) => Object.hasOwn(properties, key)).map((properties) => properties[key]),
      ...records.map((record) => record.additionalProperties),
    ];
    if (members.length === 0) {
      const choices = [...new Set(named.flatMap(Object.keys))].join(", ") || "none";
      throw invalid(`Unknown setting ${quote([...path, key].join("."))}. Known settings: ${choices}.`);
    }
    refuseUnknownKeys(member, members, [...path, key]);
  }
}

function invalid(message: string): ApiError {
  return invalidValue(`metadata.${METADATA.settings}`, message);
}
