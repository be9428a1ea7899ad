-- Only names are defined here. The modules behind them load at first use.
if vim.g.loaded_cascade then
  return
end
vim.g.loaded_cascade = true

if vim.fn.has('nvim-0.11') == 0 then
  vim.notify('Cascade needs Neovim 0.11 or later.', vim.log.levels.ERROR)
  return
end

--- The name of the API function behind a command.
---@param command string
---@return string
local function action_of(command)
  return command:sub(#'Cascade' + 1):gsub('(%l)(%u)', '%1_%2'):lower()
end

---@param name string
---@param modes string|string[]
---@param keys string
local function plug(name, modes, keys)
  vim.keymap.set(modes, ('<Plug>(cascade-%s)'):format(name), ('<Cmd>%s<CR>'):format(keys))
end

---@param command string
---@param mode cascade.Mode
---@param desc string
local function prompting(command, mode, desc)
  vim.api.nvim_create_user_command(command, function(call)
    require('cascade').prompt({
      prompt = call.args,
      mode = mode,
      lines = call.range > 0 and { call.line1, call.line2 } or nil,
      compose = call.bang,
    })
  end, {
    desc = desc,
    nargs = '*',
    range = true,
    bang = true,
    -- `complete = 'file'` would expand each % and # in the prompt.
    complete = function(lead, line, column)
      return require('cascade.completion').candidates(lead, line:sub(1, column))
    end,
  })
  plug(mode == 'auto' and 'prompt' or mode, { 'n', 'x' }, command)
end

---@param command string
---@param scopes string[]
---@param desc string
local function scoped(command, scopes, desc)
  local action = action_of(command)
  vim.api.nvim_create_user_command(command, function(call)
    local scope, note = call.args:match('^(%S+)%s*(.*)')
    require('cascade')[action](scope, note ~= '' and note or nil)
  end, {
    desc = desc,
    nargs = '*',
    complete = function(lead)
      return vim.tbl_filter(function(scope)
        return vim.startswith(scope, lead)
      end, scopes)
    end,
  })
  for _, scope in ipairs(scopes) do
    plug(action .. '-' .. scope, 'n', command .. ' ' .. scope)
  end
end

---@param command string
---@param desc string
local function plain(command, desc)
  local action = action_of(command)
  vim.api.nvim_create_user_command(command, function()
    require('cascade')[action]()
  end, { desc = desc, bar = true })
  plug(action:gsub('_', '-'), 'n', command)
end

prompting('Cascade', 'auto', 'Prompt Cascade')
prompting('CascadeAsk', 'ask', 'Ask a question; nothing is edited')
prompting('CascadeRewrite', 'rewrite', 'Rewrite the selection in one model call')
prompting('CascadeTeam', 'team', 'Give a task to a team of agents')
scoped('CascadeAccept', { 'hunk', 'file', 'all' }, 'Accept hunks')
scoped('CascadeReject', { 'hunk', 'file', 'all' }, 'Reject hunks, with an optional note')
scoped('CascadeCheck', { 'hunk', 'file', 'all' }, 'Run the checks on hunks')
scoped('CascadeUndo', { 'hunk', 'run' }, 'Take accepted hunks back')
scoped('CascadeAuto', { 'on', 'off' }, 'Switch autonomy')
plain('CascadeNew', 'Start a new session')
plain('CascadeSessions', 'Pick a session to go back to')
plain('CascadeStop', 'Stop the run')
plain('CascadeStopAgent', 'Stop one agent, and those below it')
plain('CascadeRetry', 'Do the last prompt again, a tier up')
plain('CascadeSkip', 'End the run without waiting for its checks')
plain('CascadePanel', 'Show or hide the panel')
plain('CascadeNext', 'Go to the next hunk')
plain('CascadePrev', 'Go to the previous hunk')
plain('CascadeList', 'List the open hunks in the quickfix window')
plain('CascadeEdit', 'Change the text that a hunk proposes')
plain('CascadeWho', 'Show which agent wrote a hunk, and why')
plain('CascadeRedo', 'Have a conflicting hunk made again')
plain('CascadeRollback', 'Take back all that this session changed')

vim.api.nvim_create_user_command('CascadeContinue', function(call)
  require('cascade').continue({ raise_cap = call.bang })
end, { desc = 'Go on with a run that stopped; with !, raise its cap', bang = true, bar = true })
plug('continue', 'n', 'CascadeContinue')
plug('continue-raise', 'n', 'CascadeContinue!')

vim.api.nvim_create_user_command('CascadeSteerAgent', function(call)
  require('cascade').steer_agent(call.args)
end, { desc = 'Tell one agent something', nargs = '*' })
plug('steer-agent', 'n', 'CascadeSteerAgent')
