--- The status line's text. It holds nothing that a model wrote, so it needs no escaping.
local approval = require('cascade.approval')
local hunks = require('cascade.hunks')
local proposals = require('cascade.proposals')
local session = require('cascade.session')

local M = {}

---@return string?
local function activity()
  local run = session.runs()[#session.runs()]
  if not run then
    return nil
  elseif run.outcome then
    return run.outcome.status == 'failed' and 'failed' or nil
  elseif approval.is_waiting() then
    return 'waiting for you'
  end
  local running = #vim.tbl_filter(function(agent)
    return agent.state == 'running'
  end, run.agents)
  return running > 1 and running .. ' agents running' or 'running'
end

---@return string
function M.line()
  local parts, open = { activity() }, proposals.hunks(hunks.is_open)
  if #open > 0 then
    table.insert(parts, hunks.tally(open))
  end
  return #parts > 0 and 'Cascade: ' .. table.concat(parts, ', ') or ''
end

return M
