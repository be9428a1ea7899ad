--- The conversation that the next prompt continues.
local Run = require('cascade.run')
local approval = require('cascade.approval')
local proposals = require('cascade.proposals')
local server = require('cascade.server')
local task = require('cascade.task')
local workspace = require('cascade.workspace')
local workspace_edit = require('cascade.workspace_edit')

local M = {}

--- The kinds of question whose answer is of use after the run.
local OUTLASTS_ITS_RUN = { grant = true, install = true, trust = true }

---@alias cascade.Reply { line: string, markdown: string } A slash command and its answer.

---@class cascade.Session
---@field id? string
---@field root? string
---@field runs cascade.Run[]
---@field replies table<integer, cascade.Reply[]> By the number of runs that came before them.

---@type cascade.Session
local session = { runs = {}, replies = {} }
local starting = false

---@return string?
function M.id()
  return session.id
end

---@return string?
function M.root()
  return session.root
end

---@return cascade.Run[]
function M.runs()
  return session.runs
end

--- The replies that came after the first `count` runs, and before the next.
---@param count integer
---@return cascade.Reply[]
function M.replies_after(count)
  return session.replies[count] or {}
end

---@param reply cascade.Reply
function M.add_reply(reply)
  session.replies[#session.runs] = vim.list_extend(M.replies_after(#session.runs), { reply })
  task.announce()
end

--- Whether a run has been asked for, but has no id yet.
---@return boolean
function M.is_starting()
  return starting
end

--- The run in progress, if there is one, and if it has the `id` that may be given.
---@param id? string
---@return cascade.Run?
function M.active(id)
  local run = session.runs[#session.runs]
  return run and not run.outcome and (not id or run.id == id) and run or nil
end

function M.require_idle()
  if starting or M.active() then
    error('A run is in progress. Wait for it, or use :CascadeStop.', 0)
  end
end

--- Has the server stop the old session's background commands, and forget what it was allowed.
---@param id? string
---@param root? string
local function replace_session(id, root)
  if session.id and session.id ~= id and server.id() then
    task.run(server.request, 'session/end', { sessionId = session.id })
  end
  session = { id = id, root = root, runs = {}, replies = {} }
  task.announce()
end

--- Follows a run that the server has started, into its session if that is another one.
---@param started cascade.RunStarted
---@param title string
---@param root? string
---@param selection? lsp.Location
---@return cascade.Run
function M.follow(started, title, root, selection)
  if started.sessionId ~= session.id then
    replace_session(started.sessionId, root)
  end
  table.insert(session.runs, Run.new(started.runId, title, selection))
  task.announce()
  return session.runs[#session.runs]
end

--- Makes `view` the session. A run of it that is being followed keeps what it has streamed.
---@async
---@param view cascade.SessionView
function M.restore(view)
  if view.sessionId ~= session.id then
    M.require_idle()
    proposals.set_aside_all_but(view.proposalId)
  end
  local followed = view.sessionId == session.id and session.runs or {}
  replace_session(view.sessionId, workspace.root_named(view.workspace))
  for _, turn in ipairs(view.turns) do
    local known = vim.iter(followed):find(function(run)
      return run.id == turn.runId
    end)
    table.insert(session.runs, known or Run.restore(turn))
  end
  if view.proposalId then
    proposals.load(view.proposalId)
  end
end

--- Lets go of a session that the server has deleted.
---@async
---@param id string
function M.forget(id)
  if id == session.id then
    session = { runs = {}, replies = {} }
  end
  proposals.drop_deleted()
end

--- Makes a request that starts a run, and follows that run.
---@async
---@param title string
---@param method string
---@param params table
---@param root? string The folder to work in.
function M.start(title, method, params, root)
  M.require_idle()
  starting = true
  local ok, result = pcall(function()
    server.connect(root)
    -- With autonomy, to start a run is to agree to its edits.
    workspace_edit.prepare({})
    return server.request(method, params)
  end)
  starting = false
  task.announce()
  if not ok then
    error(result, 0)
  end
  M.follow(result, title, root, params.selection)
end

--- A session has one folder, so a prompt from another one starts a new session.
---@async
---@param root string
---@param params table
function M.prompt(root, params)
  params.sessionId = root == session.root and session.id or nil
  M.start(params.prompt, 'run', params, root)
end

---@async
---@param method string
local function tell_run(method)
  local run = M.active() or error('Nothing is running.', 0)
  server.request(method, { runId = run.id })
end

---@async
function M.stop()
  tell_run('cancel')
end

---@async
function M.skip_checks()
  tell_run('checks/skip')
end

---@async
---@param state? 'on'|'off'
function M.switch_autonomy(state)
  server.connect(session.root or workspace.root_of(vim.api.nvim_get_current_buf()))
  local line = state and '/auto ' .. state or '/auto'
  local result = server.request('command', { line = line, sessionId = session.id })
  task.notify(('Autonomy is %s from the next run.'):format(result.data.auto and 'on' or 'off'))
end

--- Forgets the conversation. Its open hunks stay until they are reviewed.
function M.reset()
  M.require_idle()
  replace_session()
  task.notify('The next prompt starts a new session.')
end

---@param event table
local function record(event)
  local run = M.active(event.runId)
  if run then
    run:record(event)
    task.announce()
  end
end

server.on('cascade/event', record)

server.on('cascade/approve', function(question)
  local asker = server.id()
  local run = not OUTLASTS_ITS_RUN[question.kind] and M.active(question.runId)
  return approval.ask(question, function()
    return server.id() == asker and not (run and run.outcome)
  end)
end)

function server.on_exit(message)
  record({ type = 'finished', status = 'failed', error = message })
  task.announce()
end

return M
