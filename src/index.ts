export type {
  BackgroundJob,
  BackgroundOptions,
  HandlerOptions,
  LongTermScope,
  RunRecord,
  ServerEvent,
} from "./context/options.ts";
export { ApiError, type ApiErrorOptions } from "./core/errors.ts";
export type { ClientEvent, Usage } from "./core/events.ts";
export type { Limits } from "./core/limits.ts";
export type { Feature } from "./core/model.ts";
export type { ClientTool, GraphRequest, Principal, ResponseFormat, ToolChoice } from "./core/request.ts";
export {
  artifactEvent,
  citationEvent,
  type GraphEvent,
  progressEvent,
  statusEvent,
} from "./graph/client-events.ts";
export { defineGraph } from "./graph/define.ts";
export { createRegistry, type Model, type Registry } from "./graph/registry.ts";
export type { Approvers, GraphDefinition, GraphOptions, TextInterrupts } from "./graph/types.ts";
export { createHandler, type Handler } from "./handler.ts";
export type { ThreadAddress } from "./housekeeping/erase-thread.ts";
export type { MaintainOptions, MaintainResult } from "./housekeeping/maintain.ts";
export { type Auth, type Authenticator, apiKeys } from "./http/auth.ts";
export type { Cors } from "./http/cors.ts";
export { type WebhookOptions, webhook } from "./notifications/webhook.ts";
export { configurableOf } from "./run/new-run.ts";
export { memoryStore } from "./storage/drivers/memory/store.ts";
export type { Retention } from "./storage/records.ts";
export type { Store } from "./storage/store.ts";
