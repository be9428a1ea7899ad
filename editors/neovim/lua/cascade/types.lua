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
---@field author? cascade.Author
---@field proposalId string Added by the plugin.
---@field buf integer Added by the plugin. The buffer may be unloaded.

---@class cascade.Author
---@field title string
---@field tier cascade.Tier
---@field model string
---@field reason string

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
---@field plan? { sections: cascade.Assignment[] }

---@class cascade.Assignment
---@field title string
---@field task string
---@field files? string[]
---@field after? string[]
---@field check? string
---@field deny? string[]
---@field workers? cascade.Assignment[]

---@class cascade.Event
---@field runId string
---@field type string

---@class cascade.RouteEvent: cascade.Event
---@field mode cascade.Mode
---@field verdict 'chat'|'question'|'change'|'team'
---@field complexity? string
---@field reasons string[]

---@class cascade.EscalationEvent: cascade.Event
---@field agentId string The one that takes over.
---@field from cascade.Tier
---@field to cascade.Tier
---@field cause string

---@class cascade.PlanEvent: cascade.Event
---@field text string

---@class cascade.PeerEvent: cascade.Event
---@field agentId string
---@field text string

---@class cascade.DriftEvent: cascade.Event
---@field path string
---@field workers string[]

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
---@field kind string
---@field title string
---@field decision cascade.Decision

---@class cascade.WarningEvent: cascade.Event
---@field message string

---@class cascade.RetryEvent: cascade.Event
---@field agentId string
---@field attempt integer
---@field delayMs integer
---@field cause string

---@class cascade.FailoverEvent: cascade.Event
---@field tier cascade.Tier
---@field from string
---@field to string
---@field cause string

---@class cascade.CompactedEvent: cascade.Event
---@field agentId string
---@field fromBytes integer
---@field toBytes integer

---@class cascade.SteerEvent: cascade.Event
---@field agentId? string
---@field prompt string

---@class cascade.UsageEvent: cascade.Event
---@field agentId string
---@field costUsd? number
---@field estimated boolean
---@field failed boolean

---@class cascade.Cap
---@field key 'maxCostPerRunUsd'|'maxTokensPerRun'|'sessionBudgetUsd'|'dailyBudgetUsd'
---@field raised number

---@alias cascade.Status 'done'|'failed'|'cancelled'|'budget'

---@class cascade.Outcome The `finished` event, or what the plugin knows in its place.
---@field status cascade.Status|'running' A restored run may be going on in another process.
---@field answer? string
---@field error? string
---@field costUsd? number
---@field applied? boolean
---@field receipt? { summary: string }
---@field cap? cascade.Cap
---@field retryTier? cascade.Tier

---@class cascade.RunStarted
---@field runId string
---@field sessionId string

---@class cascade.Turn
---@field runId string
---@field prompt string
---@field status? cascade.Status
---@field answer string
---@field error? string
---@field costUsd? number

---@class cascade.SessionSummary
---@field sessionId string
---@field title string
---@field workspace string
---@field updatedAt integer In milliseconds.

---@class cascade.SessionView: cascade.SessionSummary
---@field turns cascade.Turn[]
---@field proposalId? string

---@class cascade.CommandInfo
---@field name string With its slash.
---@field completions string[] Each is the whole of what may follow the name.
