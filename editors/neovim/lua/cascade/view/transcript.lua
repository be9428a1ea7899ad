--- Lays runs out as lines of text.
local hunks = require('cascade.hunks')
local text = require('cascade.text')
local workspace = require('cascade.workspace')

local M = {}

--- A line and its highlight group. A model's reply has none, and is coloured as Markdown.
---@alias cascade.Line [string, string?]

local STATES = {
  waiting = { '○', 'CascadeMuted' },
  running = { '●', 'CascadeActive' },
  done = { '✓', 'CascadeDone' },
  failed = { '✗', 'CascadeError' },
  cancelled = { '–', 'CascadeMuted' },
}

---@param lines cascade.Line[]
---@param content string
---@param group? string
---@param prefix? string Starts the first line. The others are indented to match.
local function add(lines, content, group, prefix)
  prefix = prefix or ''
  local indent = (' '):rep(vim.api.nvim_strwidth(prefix))
  for index, line in ipairs(text.split(content)) do
    table.insert(lines, { (index == 1 and prefix or indent) .. line, group })
  end
end

---@param lines cascade.Line[]
local function add_gap(lines)
  if #lines > 0 and lines[#lines][1] ~= '' then
    table.insert(lines, { '' })
  end
end

---@param run cascade.Run
---@return string
local function caption(run)
  local parts = { run.mode }
  if run.selection then
    local first, finish = run.selection.range.start.line + 1, run.selection.range['end']
    local last = finish.line + math.min(finish.character, 1)
    local place = ('%s:%d'):format(workspace.label(run.selection.uri), first)
    table.insert(parts, last > first and place .. '-' .. last or place)
  end
  return table.concat(parts, ' · ')
end

---@param lines cascade.Line[]
---@param entry cascade.Entry
local function add_entry(lines, entry)
  if entry.type == 'tool' then
    local group = entry.state == 'done' and 'CascadeMuted' or STATES[entry.state][2]
    local call = vim.trim(entry.name .. ' ' .. (entry.subject or ''))
    add(lines, call, group, STATES[entry.state][1] .. ' ')
    add(lines, entry.error or '', group, '  ')
  elseif entry.message then
    add(lines, entry.message, 'CascadeWarning', entry.type == 'question' and '? ' or '! ')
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
  local previous = {}
  for _, entry in ipairs(run.entries) do
    local speaker = #run.agents > 1 and entry.agentId ~= previous.agentId and agents[entry.agentId]
    if speaker or entry.type ~= 'tool' or previous.type ~= 'tool' then
      add_gap(lines)
    end
    if speaker then
      add(lines, speaker.tier:upper() .. ' ' .. speaker.title, 'CascadeActive')
    end
    add_entry(lines, entry)
    previous = entry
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
    -- The top agent's title is the prompt, which is already shown.
    local title = parent_id and agent.title:gsub('%s+', ' ') .. ' · ' or ''
    local label = ('%s %s%s · %s'):format(agent.tier:upper(), title, agent.model, state)
    add(lines, label, STATES[state][2], indent .. branch .. STATES[state][1] .. ' ')
    add_tree(lines, run, agent.agentId, indent .. stem)
  end
end

---@param count integer
---@return string
local function tokens(count)
  return count < 1000 and tostring(count) or ('%.1fk'):format(count / 1000)
end

---@param outcome cascade.Outcome
---@return string
local function receipt(outcome)
  local parts, spent = { outcome.status }, outcome.receipt
  if spent and spent.calls > 0 then
    vim.list_extend(parts, {
      ('%.1f s'):format(spent.elapsedMs / 1000),
      hunks.counted(spent.calls, 'call'),
      ('%s in, %s out'):format(tokens(spent.inputTokens), tokens(spent.outputTokens)),
      outcome.costUsd and ('$%.4f'):format(outcome.costUsd) or 'cost unknown',
    })
  end
  return table.concat(parts, ' · ')
end

---@param run cascade.Run
---@return cascade.Line[]
function M.run(run)
  local lines = {}
  add(lines, run.prompt, 'CascadePrompt', '❯ ')
  add(lines, caption(run), 'CascadeMuted', '  ')
  add_entries(lines, run)
  add_gap(lines)
  add_tree(lines, run, nil, '')
  if run.outcome then
    add(lines, run.outcome.error or '', 'CascadeError', '✗ ')
    add(lines, receipt(run.outcome), 'CascadeMuted')
  end
  add_gap(lines)
  return lines
end

--- What waits for review, file by file.
---@param open cascade.Hunk[] Ordered by file.
---@return cascade.Line[]
function M.review(open)
  local lines, files = {}, {}
  for _, hunk in ipairs(open) do
    if #files == 0 or files[#files][1].uri ~= hunk.uri then
      table.insert(files, {})
    end
    table.insert(files[#files], hunk)
  end
  if #files > 0 then
    add(lines, 'To review', 'CascadePrompt')
    for _, file in ipairs(files) do
      local what = #file == 1 and hunks.summary(file[1]) or hunks.tally(file)
      local group = vim.iter(file):any(hunks.is_conflict) and 'CascadeWarning' or 'CascadeActive'
      add(lines, workspace.label(file[1].uri) .. ' · ' .. what, group, '  ')
    end
    add(lines, ':CascadeNext  :CascadeList  :CascadeAccept all', 'CascadeMuted')
  end
  return lines
end

return M
