--- Gets a prompt to the run that is going on, or else starts one with it.
local server = require('cascade.server')
local session = require('cascade.session')
local task = require('cascade.task')

local M = {}

--- Steering is words alone. Anything else that the user chose would be dropped unseen.
---@param run cascade.Run
---@param root string
---@param params table
local function require_words_alone(run, root, params)
  local mode = run.route and run.route.mode
  local other_mode = params.mode and params.mode ~= 'auto' and params.mode ~= mode
  local obstacle = params.selection and 'a selection'
    or (other_mode or params.tier) and 'another mode or tier'
    or root ~= (session.root() or root) and 'another folder'
  if obstacle then
    error(('A run is in progress, and cannot take %s. Wait, or :CascadeStop.'):format(obstacle), 0)
  end
end

--- False if the run is past steering.
---@async
---@param run cascade.Run
---@param prompt string
---@return boolean
local function steer(run, prompt)
  local ok, problem = pcall(server.request, 'steer', { runId = run.id, prompt = prompt })
  -- The server has no error code for this.
  if not ok and not problem:find('has ended', 1, true) then
    error(problem, 0)
  end
  return ok
end

---@async
---@param root string
---@param params table Those of `cascade/run`.
function M.steer_or_start(root, params)
  task.await_news(function()
    return not session.is_starting()
  end)
  local run = session.active()
  if not run then
    return session.prompt(root, params)
  end
  require_words_alone(run, root, params)
  if not steer(run, params.prompt) then
    task.notify('The run is past steering, so this goes as a follow-up.')
    task.await_news(function()
      return run.outcome
    end)
    M.steer_or_start(root, params)
  end
end

return M
