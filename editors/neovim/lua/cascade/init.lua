--- The public API, described in `:help cascade-api`. Requiring it loads nothing else.
local M = {}

--- Runs a module's function as a task, so that it may wait for the server.
---@param module string
---@param name string
local function start(module, name, ...)
  require('cascade.task').run(require('cascade.' .. module)[name], ...)
end

---@param opts? cascade.PromptOptions
function M.prompt(opts)
  start('prompt', 'ask_and_send', opts or {})
end

function M.new()
  start('session', 'reset')
end

function M.sessions()
  start('picker', 'pick_session')
end

---@param opts? { raise_cap?: boolean }
function M.continue(opts)
  start('prompt', 'continue', opts and opts.raise_cap)
end

function M.stop()
  start('session', 'stop')
end

function M.retry()
  start('prompt', 'retry')
end

function M.stop_agent()
  start('agents', 'stop')
end

---@param prompt? string Asked for when empty.
function M.steer_agent(prompt)
  start('agents', 'steer', prompt)
end

function M.skip()
  start('session', 'skip_checks')
end

---@param state? 'on'|'off' By default, the other one.
function M.auto(state)
  start('session', 'switch_autonomy', state)
end

function M.panel()
  start('view.panel', 'toggle')
end

function M.next()
  start('navigation', 'jump', 1)
end

function M.prev()
  start('navigation', 'jump', -1)
end

function M.list()
  start('navigation', 'list')
end

---@param scope? cascade.Scope
function M.accept(scope)
  start('review', 'accept', scope or 'hunk')
end

---@param scope? cascade.Scope
---@param note? string Goes to the model with the next prompt.
function M.reject(scope, note)
  start('review', 'reject', scope or 'hunk', note)
end

---@param scope? cascade.Scope
function M.check(scope)
  start('review', 'check', scope or 'hunk')
end

function M.edit()
  start('review', 'edit')
end

function M.who()
  start('review', 'who')
end

function M.redo()
  start('review', 'redo')
end

---@param scope? 'hunk'|'run'
function M.undo(scope)
  start('review', 'undo', scope or 'hunk')
end

function M.rollback()
  start('review', 'rollback')
end

--- A short status, which is empty when nothing runs, waits for review or has been spent.
---@return string
function M.statusline()
  return package.loaded['cascade.session'] and require('cascade.view.status').line() or ''
end

return M
