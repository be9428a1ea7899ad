--- Lets the user go back to a stored session.
local context = require('cascade.context')
local panel = require('cascade.view.panel')
local server = require('cascade.server')
local session = require('cascade.session')
local task = require('cascade.task')
local workspace = require('cascade.workspace')

local M = {}

---@param summary cascade.SessionSummary
---@return string
local function label(summary)
  return ('%s  %s%s'):format(
    os.date('%Y-%m-%d %H:%M', math.floor(summary.updatedAt / 1000)),
    summary.title:gsub('%s+', ' '),
    summary.sessionId == session.id() and ' (current)' or ''
  )
end

---@async
function M.pick_session()
  session.require_idle()
  server.connect(workspace.root_of(context.source_buffer()))
  local sessions = server.request('session/list', vim.empty_dict()).sessions
  if #sessions == 0 then
    return task.notify('This folder has no sessions yet.')
  end
  local chosen = task.await(function(resume)
    local opts = { prompt = 'Cascade sessions', kind = 'cascade.session', format_item = label }
    vim.ui.select(sessions, opts, resume)
  end)
  if chosen then
    session.restore(server.request('session/get', { sessionId = chosen.sessionId }))
    panel.open()
  end
end

return M
