---@meta
-- The parts of docs/protocol.md that the plugin reads.

---@alias cascade.Mode 'auto'|'ask'|'rewrite'|'solo'|'team'
---@alias cascade.Tier 't1'|'t2'|'t3'

---@class cascade.Hunk
---@field id string
---@field runId string
---@field kind 'edit'|'create'|'delete'|'rename'|'mode'
---@field state 'pending'|'applied'|'unconfirmed'|'rejected'|'conflict'
---@field uri string
---@field range lsp.Range
---@field oldText string
---@field newText string
---@field newUri? string
---@field executable? boolean
---@field proposalId string Added by the plugin.
---@field buf integer Added by the plugin. The buffer may be unloaded.

---@class cascade.Applied
---@field applied string[]
---@field conflicts string[]
---@field unconfirmed string[]
---@field message? string

---@class cascade.Question
---@field runId string
---@field title string
---@field detail string

---@class cascade.Event
---@field runId string
---@field type string

---@class cascade.AgentEvent: cascade.Event
---@field agentId string
---@field parentId? string
---@field tier cascade.Tier
---@field model string
---@field title string
---@field state 'waiting'|'running'|'done'|'failed'|'cancelled'

---@class cascade.TextEvent: cascade.Event
---@field agentId string
---@field text string

---@class cascade.ToolEvent: cascade.Event
---@field agentId string
---@field callId string
---@field name string
---@field subject? string
---@field state 'running'|'done'|'failed'
---@field error? string

---@class cascade.Receipt
---@field elapsedMs integer
---@field calls integer
---@field inputTokens integer
---@field outputTokens integer

---@class cascade.Outcome The `finished` event, or the plugin's own when the server is gone.
---@field status 'done'|'failed'|'cancelled'
---@field answer? string
---@field error? string
---@field costUsd? number
---@field receipt? cascade.Receipt
