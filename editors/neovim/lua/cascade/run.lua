--- One run, as its events have told it so far.

---@class cascade.Note
---@field type 'warning'|'question'
---@field message string

---@alias cascade.Entry cascade.TextEvent|cascade.ToolEvent|cascade.Note

---@class cascade.Run
---@field id string
---@field prompt string
---@field selection? lsp.Location
---@field mode? cascade.Mode
---@field entries cascade.Entry[] In the order in which they began.
---@field agents cascade.AgentEvent[]
---@field outcome? cascade.Outcome
---@field private latest table<string, cascade.Entry> By agent.
local Run = {}
Run.__index = Run

---@param id string
---@param prompt string
---@param selection? lsp.Location
---@return cascade.Run
function Run.new(id, prompt, selection)
  local run = { id = id, prompt = prompt, selection = selection, entries = {}, agents = {} }
  run.latest = {}
  return setmetatable(run, Run)
end

--- Puts `item` in the place of the last one that `matches`, or else at the end.
---@generic T
---@param list T[]
---@param item T
---@param matches fun(other: T): boolean
local function upsert(list, item, matches)
  for index = #list, 1, -1 do
    if matches(list[index]) then
      list[index] = item
      return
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

---@param outcome cascade.Outcome
function Run:finish(outcome)
  self.outcome = outcome
  -- An answer that was a reply has been streamed. One that was a `finish` summary has not.
  local answer = vim.trim(outcome.answer or '')
  local shown = vim.iter(self.entries):any(function(entry)
    return entry.type == 'text' and vim.trim(entry.text) == answer
  end)
  if answer ~= '' and not shown then
    table.insert(self.entries, { type = 'text', text = answer })
  end
end

---@param event table A `cascade/event`, or a `cascade.Note`.
function Run:record(event)
  if event.type == 'route' then
    self.mode = event.mode
  elseif event.type == 'agent' then
    upsert(self.agents, event, function(agent)
      return agent.agentId == event.agentId
    end)
  elseif event.type == 'text' or event.type == 'reasoning' then
    self:add_text(event)
  elseif event.type == 'usage' then
    self.latest[event.agentId] = nil
  elseif event.type == 'tool' and (event.name ~= 'finish' or event.state == 'failed') then
    -- A provider may reuse a call's id in a later reply.
    upsert(self.entries, event, function(entry)
      return entry.state == 'running'
        and entry.callId == event.callId
        and entry.agentId == event.agentId
    end)
  elseif event.type == 'warning' or event.type == 'question' then
    table.insert(self.entries, event)
  elseif event.type == 'finished' then
    self:finish(event)
  end
end

return Run
