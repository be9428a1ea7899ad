---@meta
-- The parts of docs/protocol.md that the plugin reads.

---@alias cascade.Mode 'auto'|'ask'|'rewrite'|'solo'|'team'
---@alias cascade.Tier 't1'|'t2'|'t3'
---@alias cascade.Decision 'once'|'session'|'always'|'confined'|'deny'
---@alias cascade.Sandbox 'bubblewrap'|'landlock'|'seatbelt'|'none'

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

---@class cascade.Check
---@field command string
---@field output string
---@field status 'running'|'passed'|'failed'|'failedBefore'|'unverified'|'skipped'
---@field stale boolean
---@field hunks? string[] Those that it ran on, if not all.
---@field couldNotRun boolean
---@field sandbox cascade.Sandbox
---@field changedTests string[]

---@class cascade.Choice
---@field decision cascade.Decision
---@field label string

---@class cascade.Question
---@field runId string
---@field kind string
---@field title string
---@field detail string
---@field choices cascade.Choice[]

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
---@field tail? string The end of its output. Added by the plugin.

---@class cascade.CheckEvent: cascade.Event, cascade.Check
---@field agentId? string
---@field tail? string The end of its output. Added by the plugin.

---@class cascade.OutputEvent: cascade.Event
---@field callId string
---@field text string

---@class cascade.SandboxEvent: cascade.Event
---@field level cascade.Sandbox
---@field confined boolean

---@class cascade.ApprovalEvent: cascade.Event
---@field title string
---@field decision cascade.Decision

---@class cascade.WarningEvent: cascade.Event
---@field message string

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
---@field applied? boolean
---@field receipt? cascade.Receipt
