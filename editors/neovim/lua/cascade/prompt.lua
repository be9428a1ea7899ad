--- Turns what the user types into a run, steering for one, or a slash command.
local context = require('cascade.context')
local panel = require('cascade.view.panel')
local scratch = require('cascade.view.scratch')
local session = require('cascade.session')
local slash = require('cascade.slash')
local steering = require('cascade.steering')
local task = require('cascade.task')
local workspace = require('cascade.workspace')

local M = {}

---@class cascade.PromptOptions
---@field prompt? string Asked for when empty.
---@field mode? cascade.Mode
---@field tier? cascade.Tier
---@field lines? [integer, integer] From 1, inclusive. Visual mode's selection takes its place.
---@field compose? boolean Write the prompt in a buffer of its own.

---@async
---@param opts cascade.PromptOptions
---@param origin cascade.Origin
---@param prompt? string
local function send(opts, origin, prompt)
  if not prompt or vim.trim(prompt) == '' then
    return
  end
  local params = context.describe(origin)
  local root = not params.activeFile and session.root() or workspace.root_of(origin.buf)
  prompt = vim.trim(prompt)
  if slash.is_command(prompt, root) then
    return slash.run(prompt)
  end
  local choices = { prompt = prompt, mode = opts.mode, tier = opts.tier }
  steering.steer_or_start(root, vim.tbl_extend('error', params, choices))
  panel.open()
end

---@async
---@param opts cascade.PromptOptions
function M.ask_and_send(opts)
  local whole_buffer = opts.mode == 'rewrite' and { 1, vim.fn.line('$') } or nil
  local origin = context.capture(opts.lines or whole_buffer)
  local title = opts.mode and opts.mode ~= 'auto' and 'Cascade ' .. opts.mode or 'Cascade'
  local prompt = opts.prompt or ''
  if opts.compose then
    scratch.open(title, { prompt }, 'markdown', function(lines)
      send(opts, origin, table.concat(lines, '\n'))
    end)
    return
  end
  send(opts, origin, prompt ~= '' and prompt or task.input(title .. ': '))
end

---@return string
local function require_session()
  return session.id() or error('There is no session yet. :CascadeSessions picks one.', 0)
end

--- Goes on with the session's last run, from where it stopped.
---@async
---@param raise_cap? boolean
function M.continue(raise_cap)
  local title = raise_cap and 'Continue, with the cap raised' or 'Continue'
  session.start(title, 'continue', { sessionId = require_session(), raiseCap = raise_cap })
  panel.open()
end

--- Does the session's last prompt again, a tier up.
---@async
function M.retry()
  session.start('Retry stronger', 'retry', { sessionId = require_session() })
  panel.open()
end

return M
