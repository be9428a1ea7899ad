--- The conversation that the next prompt continues.
local Run = require('cascade.run')
local approval = require('cascade.approval')
local server = require('cascade.server')
local task = require('cascade.task')

require('cascade.proposals')

local M = {}

---@type { id?: string, root?: string, runs: cascade.Run[] }
local session = { runs = {} }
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
    return server.request(method, params)
  end)
  starting = false
  if not ok then
    error(result, 0)
  end
  if result.sessionId ~= session.id then
    session = { id = result.sessionId, root = root, runs = {} }
  end
  table.insert(session.runs, Run.new(result.runId, title, params.selection))
  task.announce()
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
function M.stop()
  local run = M.active() or error('Nothing is running.', 0)
  server.request('cancel', { runId = run.id })
end

--- Forgets the conversation. Its open hunks stay until they are reviewed.
function M.reset()
  M.require_idle()
  session = { runs = {} }
  task.announce()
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
  local message = question.title .. '\n' .. question.detail
  record({ type = 'question', runId = question.runId, message = message })
  return {
    decision = approval.ask(question, function()
      return M.active(question.runId) ~= nil
    end),
  }
end)

function server.on_exit(message)
  record({ type = 'finished', status = 'failed', error = message })
end

return M
