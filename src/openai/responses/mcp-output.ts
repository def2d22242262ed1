// The Responses API has one way to show a tool that the server runs, which is as a call to an MCP server.

import type { RunEvent } from "../../core/events.ts";
import type { ApprovalRequest } from "../../core/native-approvals.ts";
import type { ApprovalRequestItem, McpCallItem } from "./items.ts";

export const DEFAULT_SERVER_LABEL = "graph";

/** A tool's own error may hold secrets, so every failure reads the same. */
const TOOL_FAILED = { type: "mcp_tool_execution_error", content: "The tool failed." } as const;

export function mcpCallItem(event: RunEvent & { type: "tool" }): McpCallItem {
  const { activity, serverLabel = DEFAULT_SERVER_LABEL, approvalId = null } = event;
  const { name, status, output = null } = activity;
  return {
    type: "mcp_call",
    status,
    server_label: serverLabel,
    name,
    arguments: activity.arguments,
    output,
    error: status === "failed" ? TOOL_FAILED : null,
    approval_request_id: approvalId,
  };
}

export function approvalRequestItem({
  serverLabel,
  name,
  arguments: args,
}: ApprovalRequest): ApprovalRequestItem {
  return { type: "mcp_approval_request", server_label: serverLabel, name, arguments: args };
}
