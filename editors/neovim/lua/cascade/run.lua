--- One run, as its events have told it so far.

---@alias cascade.Step cascade.ToolEvent|cascade.CheckEvent
---@alias cascade.Setback cascade.WarningEvent|cascade.RetryEvent|cascade.FailoverEvent
---@alias cascade.Remark cascade.ApprovalEvent|cascade.CompactedEvent|cascade.SteerEvent
---@alias cascade.Handover cascade.EscalationEvent|cascade.RouteEvent
---@alias cascade.Teamwork cascade.Handover|cascade.PlanEvent|cascade.PeerEvent|cascade.DriftEvent
---@alias cascade.Entry cascade.Step|cascade.TextEvent|cascade.Setback|cascade.Remark|cascade.Teamwork

local TAIL_BYTES = 2000

--- Events that are entries just as they come.
local SELF_CONTAINED = {
  'approval',
  'compacted',
  'drift',
  'escalation',
  'failover',
  'peer',
  'plan',
  'retry',
  'steer',
  'warning',
}

---@class cascade.Run
---@field id string
---@field prompt string
---@field selection? lsp.Location
---@field note? string The reply of the slash command that started it.
---@field route? cascade.RouteEvent The latest.
---@field entries cascade.Entry[] In the order in which they began.
---@field agents cascade.AgentEvent[]
---@field sandbox? cascade.SandboxEvent
---@field outcome? cascade.Outcome
---@field cost_usd? number So far. It is absent if a price is unknown.
---@field estimated? boolean The cost is an upper bound.
---@field private latest table<string, cascade.Entry> By agent.
local Run = {}
Run.__index = Run

---@param id string
---@param prompt string
---@param selection? lsp.Location
---@return cascade.Run
function Run.new(id, prompt, selection)
  local run = { id = id, prompt = prompt, selection = selection, entries = {}, agents = {} }
  run.latest, run.cost_usd = {}, 0
  return setmetatable(run, Run)
end

--- A stored turn has its prompt and its end, but none of the steps between.
---@param turn cascade.Turn
---@return cascade.Run
function Run.restore(turn)
  local run = Run.new(turn.runId, turn.prompt)
  run:finish({ status = turn.status or 'running', answer = turn.answer, error = turn.error })
  run.cost_usd = turn.costUsd
  return run
end

--- Puts `item` in the place of the last one that `matches`, or else at the end.
---@generic T
---@param list T[]
---@param item T
---@param matches fun(other: T): boolean
---@return T? replaced
local function upsert(list, item, matches)
  for index = #list, 1, -1 do
    local other = list[index]
    if matches(other) then
      list[index] = item
      return other
    end
  end
  table.insert(list, item)
end

---@private
---@param event cascade.TextEvent
function Run:add_text(event)
  -- Agents stream at the same time, so each one continues its own paragraph.
  local paragraph = self.latest[event.agentId]
  if paragraph and paragraph.type == event.type then
    paragraph.text = paragraph.text .. event.text
  else
    self.latest[event.agentId] = event
    table.insert(self.entries, event)
  end
end

--- Reasoning may have split the text that is taken back over several paragraphs.
---@private
---@param event cascade.TextEvent
function Run:retract(event)
  local bytes = #event.text
  for index = #self.entries, 1, -1 do
    local entry = self.entries[index]
    if bytes > 0 and entry.type == 'text' and entry.agentId == event.agentId then
      local kept = math.max(0, #entry.text - bytes)
      bytes, entry.text = bytes - (#entry.text - kept), entry.text:sub(1, kept)
      if kept == 0 then
        table.remove(self.entries, index)
      end
      self.latest[event.agentId] = kept > 0 and entry or nil
    end
  end
end

---@private
---@param event cascade.UsageEvent
function Run:add_usage(event)
  self.cost_usd = self.cost_usd and event.costUsd and self.cost_usd + event.costUsd
  self.estimated = self.estimated or event.estimated
  -- The call that repeats a failed one goes on with its paragraph.
  if not event.failed then
    self.latest[event.agentId] = nil
  end
end

--- The name under which a step's output comes.
---@param entry cascade.Entry
---@return string?
local function call_id(entry)
  return entry.callId or entry.command
end

---@private
---@param event cascade.Step
function Run:add_step(event)
  -- A provider may reuse a call's id in a later reply, and a check runs again after a repair.
  local before = upsert(self.entries, event, function(entry)
    return (entry.state or entry.status) == 'running'
      and call_id(entry) == call_id(event)
      and entry.agentId == event.agentId
  end)
  event.tail = before and before.tail
end

---@private
---@param event cascade.OutputEvent
function Run:add_output(event)
  local step = vim.iter(self.entries):rfind(function(entry)
    return call_id(entry) == event.callId
  end)
  if step then
    local output = (step.tail or '') .. event.text
    step.tail = output:sub(-TAIL_BYTES):gsub('^[\128-\191]+', '')
  end
end

---@param outcome cascade.Outcome
function Run:finish(outcome)
  self.outcome = outcome
  if outcome.receipt then
    self.cost_usd = outcome.costUsd
  end
  for _, entry in ipairs(self.entries) do
    if entry.status == 'running' then
      entry.status = 'skipped'
    end
  end
  -- An answer that was a reply has been streamed. One that was a `finish` summary has not.
  local answer = vim.trim(outcome.answer or '')
  local shown = vim.iter(self.entries):any(function(entry)
    return (entry.type == 'text' or entry.type == 'plan') and vim.trim(entry.text) == answer
  end)
  if answer ~= '' and not shown then
    table.insert(self.entries, { type = 'text', text = answer })
  end
end

---@param event table A `cascade/event`.
function Run:record(event)
  if event.type == 'route' then
    -- A second one says that a single agent has handed over to a team.
    self.entries[#self.entries + 1] = self.route and event
    self.route = event
  elseif event.type == 'agent' then
    upsert(self.agents, event, function(agent)
      return agent.agentId == event.agentId
    end)
  elseif event.type == 'text' or event.type == 'reasoning' then
    self:add_text(event)
  elseif event.type == 'retract' then
    self:retract(event)
  elseif event.type == 'usage' then
    self:add_usage(event)
  elseif event.type == 'tool' or event.type == 'check' then
    if event.name ~= 'finish' or event.state == 'failed' then
      self:add_step(event)
    end
  elseif event.type == 'output' then
    self:add_output(event)
  elseif event.type == 'sandbox' then
    self.sandbox = event
  elseif vim.list_contains(SELF_CONTAINED, event.type) then
    table.insert(self.entries, event)
  elseif event.type == 'finished' then
    self:finish(event)
  end
end

return Run
