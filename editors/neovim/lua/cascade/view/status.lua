--- The status line's text. It holds nothing that a model wrote, so it needs no escaping.
local approval = require('cascade.approval')
local checks = require('cascade.checks')
local cost = require('cascade.view.cost')
local hunks = require('cascade.hunks')
local proposals = require('cascade.proposals')
local session = require('cascade.session')

local M = {}

--- The ends of a run that need the user's attention.
local ENDS = { failed = 'failed', budget = 'stopped at a cap' }

---@return string?
local function activity()
  local run = session.runs()[#session.runs()]
  if approval.is_waiting() then
    return 'waiting for you'
  elseif not run then
    return nil
  elseif run.outcome then
    return ENDS[run.outcome.status]
  end
  local running = #vim.tbl_filter(function(agent)
    return agent.state == 'running'
  end, run.agents)
  return running > 1 and running .. ' agents running' or 'running'
end

---@return string
function M.line()
  local parts, open, checked = { activity() }, proposals.hunks(hunks.is_open), proposals.checks()
  if #open > 0 then
    table.insert(parts, hunks.tally(open))
  end
  if #checked > 0 then
    table.insert(parts, checks.tally(checked))
  end
  local halves = { #parts > 0 and table.concat(parts, ', ') or nil }
  halves[#halves + 1] = cost.of_run_and_session(session.runs())
  return #halves > 0 and 'Cascade: ' .. table.concat(halves, ' · ') or ''
end

return M
