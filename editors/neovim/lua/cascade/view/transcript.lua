--- Lays runs and slash commands out as lines of text.
local cost = require('cascade.view.cost')
local layout = require('cascade.view.layout')
local text = require('cascade.text')
local workspace = require('cascade.workspace')
local add, add_gap = layout.add, layout.add_gap

local M = {}

local OUTPUT_LINES = 4

local STATES = {
  waiting = { '○', 'CascadeMuted' },
  running = { '●', 'CascadeActive' },
  done = { '✓', 'CascadeDone' },
  failed = { '✗', 'CascadeError' },
  cancelled = { '–', 'CascadeMuted' },
}

local DECISIONS = {
  once = 'allowed once',
  session = 'allowed for this session',
  always = 'always allowed',
  confined = 'all confined commands allowed',
  deny = 'denied',
}

--- For the kinds of question that are not about a permission.
local RULINGS = {
  plan = { once = 'approved', deny = 'not approved' },
  question = { once = 'answered', deny = 'left to the agent' },
}

--- Entries that follow each other with no gap.
local STEPS = {
  tool = true,
  check = true,
  approval = true,
  retry = true,
  failover = true,
  compacted = true,
  peer = true,
  drift = true,
}

--- Entries whose agent is not their speaker.
local ABOUT_AN_AGENT = { steer = true, escalation = true }

---@param route cascade.RouteEvent
---@return string
local function route_name(route)
  local name = route.verdict == 'chat' and 'chat' or route.mode
  return route.complexity and ('%s, %s'):format(name, route.complexity) or name
end

---@param run cascade.Run
---@return string
local function caption(run)
  local parts = { run.route and route_name(run.route) }
  if run.selection then
    local first, finish = run.selection.range.start.line + 1, run.selection.range['end']
    local last = finish.line + math.min(finish.character, 1)
    local place = ('%s:%d'):format(workspace.label(run.selection.uri), first)
    table.insert(parts, last > first and place .. '-' .. last or place)
  end
  return table.concat(parts, ' · ')
end

--- A provider's error may run over many lines.
---@param lines cascade.Line[]
---@param remedy string
---@param cause string
local function add_setback(lines, remedy, cause)
  add(lines, remedy .. ' · ' .. cause:gsub('%s+', ' '), 'CascadeWarning', '! ')
end

---@param lines cascade.Line[]
---@param entry cascade.Entry
---@param agent? cascade.AgentEvent The one that it names.
local function add_entry(lines, entry, agent)
  if entry.type == 'tool' then
    local group = entry.state == 'done' and 'CascadeMuted' or STATES[entry.state][2]
    local call = vim.trim(entry.name .. ' ' .. (entry.subject or ''))
    add(lines, call, group, STATES[entry.state][1] .. ' ')
    layout.add_output(lines, entry.tail or '', OUTPUT_LINES)
    add(lines, entry.error or '', group, '  ')
  elseif entry.type == 'check' then
    layout.add_check(lines, entry --[[@as cascade.CheckEvent]])
    layout.add_output(lines, entry.status ~= 'passed' and entry.tail or '', OUTPUT_LINES)
  elseif entry.type == 'approval' then
    local decision = (RULINGS[entry.kind] or DECISIONS)[entry.decision]
    add(lines, entry.title .. ' · ' .. decision, 'CascadeMuted', '? ')
  elseif entry.type == 'warning' then
    add(lines, entry.message, 'CascadeWarning', '! ')
  elseif entry.type == 'retry' then
    add_setback(
      lines,
      ('retry %d in %.1f s'):format(entry.attempt, entry.delayMs / 1000),
      entry.cause
    )
  elseif entry.type == 'failover' then
    add_setback(
      lines,
      ('%s %s → %s'):format(entry.tier:upper(), entry.from, entry.to),
      entry.cause
    )
  elseif entry.type == 'compacted' then
    local sizes = ('%.1f KB to %.1f KB'):format(entry.fromBytes / 1000, entry.toBytes / 1000)
    add(lines, 'history condensed from ' .. sizes, 'CascadeMuted', '– ')
  elseif entry.type == 'steer' then
    local listener = agent and ('to %s: '):format(text.one_line(agent.title)) or ''
    add(lines, listener .. entry.prompt, 'CascadePrompt', '❯ ')
  elseif entry.type == 'escalation' then
    local step = ('%s → %s'):format(entry.from:upper(), entry.to:upper())
    local task = agent and agent.parentId and agent.title .. ' · ' or ''
    add(lines, text.one_line(step .. ' · ' .. task .. entry.cause), 'CascadeWarning', '↑ ')
  elseif entry.type == 'route' then
    local why = text.one_line(table.concat(entry.reasons, ', '))
    add(lines, entry.mode .. ' · ' .. why, 'CascadeWarning', '↑ ')
  elseif entry.type == 'plan' then
    add(lines, 'Plan', 'CascadeActive')
    add(lines, entry.text)
  elseif entry.type == 'peer' then
    add(lines, entry.text, 'CascadeMuted', '⇄ ')
  elseif entry.type == 'drift' then
    local workers = table.concat(entry.workers, ', ')
    add_setback(lines, 'drift', ('%s was changed by %s'):format(entry.path, workers))
  elseif entry.type == 'reasoning' then
    add(lines, vim.trim(entry.text), 'CascadeMuted', '… ')
  else
    add(lines, (entry.text:gsub('^%s*\n', '')))
  end
end

---@param lines cascade.Line[]
---@param run cascade.Run
local function add_entries(lines, run)
  local agents = {}
  for _, agent in ipairs(run.agents) do
    agents[agent.agentId] = agent
  end
  local previous, previous_speaker = {}, nil
  for _, entry in ipairs(run.entries) do
    local agent = agents[entry.agentId]
    local speaker = #run.agents > 1 and not ABOUT_AN_AGENT[entry.type] and agent
    local is_new = speaker and speaker ~= previous_speaker
    if is_new or not STEPS[entry.type] or not STEPS[previous.type] then
      add_gap(lines)
    end
    if speaker and is_new then
      add(lines, speaker.tier:upper() .. ' ' .. speaker.title, 'CascadeActive')
    end
    add_entry(lines, entry, agent)
    previous, previous_speaker = entry, speaker or STEPS[entry.type] and previous_speaker or nil
  end
end

---@param lines cascade.Line[]
---@param run cascade.Run
---@param parent_id? string
---@param indent string
local function add_tree(lines, run, parent_id, indent)
  local children = vim.tbl_filter(function(agent)
    return agent.parentId == parent_id
  end, run.agents)
  for index, agent in ipairs(children) do
    local branch, stem = '', ''
    if parent_id then
      branch, stem = unpack(index == #children and { '└ ', '  ' } or { '├ ', '│ ' })
    end
    -- An agent that outlasted its run went down with the server.
    local cut_off = run.outcome and (agent.state == 'running' or agent.state == 'waiting')
    local state = cut_off and 'cancelled' or agent.state
    -- The top agent's title only names its role.
    local title = parent_id and agent.title:gsub('%s+', ' ') .. ' · ' or ''
    local label = ('%s %s%s · %s'):format(agent.tier:upper(), title, agent.model, state)
    add(lines, label, STATES[state][2], indent .. branch .. STATES[state][1] .. ' ')
    lines[#lines].agent = agent.agentId
    add_tree(lines, run, agent.agentId, indent .. stem)
  end
end

---@param run cascade.Run
---@param outcome cascade.Outcome
---@return string
local function receipt(run, outcome)
  local parts = { outcome.status == 'budget' and 'stopped at a cap' or outcome.status }
  parts[#parts + 1] = outcome.receipt and outcome.receipt.summary or cost.of({ run })
  parts[#parts + 1] = outcome.applied and 'applied' or nil
  return table.concat(parts, ' · ')
end

---@param run cascade.Run
---@return cascade.Line[]
function M.run(run)
  local lines = {}
  add(lines, run.prompt, 'CascadePrompt', '❯ ')
  add(lines, caption(run), 'CascadeMuted', '  ')
  add(lines, run.note or '', 'CascadeMuted', '  ')
  add_entries(lines, run)
  add_gap(lines)
  add_tree(lines, run, nil, '')
  if run.sandbox then
    local confined = run.sandbox.confined
    local label = ('sandbox: %s%s'):format(run.sandbox.level, confined and '' or ', not confined')
    add(lines, label, confined and 'CascadeMuted' or 'CascadeWarning')
  end
  if run.outcome then
    add(lines, run.outcome.error or '', 'CascadeError', '✗ ')
    add(lines, receipt(run, run.outcome), 'CascadeMuted')
  end
  add_gap(lines)
  return lines
end

---@param reply cascade.Reply
---@return cascade.Line[]
function M.reply(reply)
  local lines = {}
  add(lines, reply.line, 'CascadePrompt', '❯ ')
  add_gap(lines)
  add(lines, reply.markdown)
  add_gap(lines)
  return lines
end

return M
