--- Puts the server's questions to the user, one at a time.
local dialog = require('cascade.view.dialog')
local task = require('cascade.task')

local M = {}

---@alias cascade.Answer { decision: cascade.Decision, reason?: string }

local DENY_WITH_REASON = { decision = 'deny', label = 'Deny, and tell the model why' }
local ASKED_BY_A_MODEL = { 'command', 'network', 'realTree', 'tool', 'edit' }

--- The first is being asked. The others wait for their turn.
---@type function[]
local queue = {}

---@return boolean
function M.is_waiting()
  return #queue > 0
end

--- Keys that were meant for the buffer must not answer a question.
---@async
local function await_normal_mode()
  while vim.fn.mode(true) ~= 'n' or vim.fn.getcmdwintype() ~= '' do
    task.await(function(resume)
      vim.api.nvim_create_autocmd(
        { 'ModeChanged', 'CmdwinLeave' },
        { once = true, callback = vim.schedule_wrap(resume) }
      )
    end)
  end
end

---@async
---@param question cascade.Question
---@param choices cascade.Choice[]
---@param still_matters fun(): boolean
---@return cascade.Choice?
local function choose(question, choices, still_matters)
  local labels = vim.tbl_map(function(choice)
    return choice.label
  end, choices)
  local watcher
  local index = task.await(function(resume)
    local close = dialog.open(question, labels, resume)
    watcher = vim.api.nvim_create_autocmd('User', {
      pattern = 'CascadeChanged',
      nested = true,
      callback = function()
        if not still_matters() then
          close()
        end
      end,
    })
  end)
  vim.api.nvim_del_autocmd(watcher)
  return choices[index]
end

---@async
---@param question cascade.Question
---@param still_matters fun(): boolean
---@return cascade.Answer?
local function answer(question, still_matters)
  local choices = vim.list_slice(question.choices)
  if vim.list_contains(ASKED_BY_A_MODEL, question.kind) then
    table.insert(choices, DENY_WITH_REASON)
  end
  local choice = choose(question, choices, still_matters)
  local reason = choice == DENY_WITH_REASON
    and task.await(function(resume)
      vim.ui.input({ prompt = 'Why not: ' }, resume)
    end)
  return choice and { decision = choice.decision, reason = reason ~= '' and reason or nil }
end

---@async
---@param question cascade.Question
---@param still_matters fun(): boolean Once it is false, the question is withdrawn.
---@return cascade.Answer
function M.ask(question, still_matters)
  task.await(function(resume)
    table.insert(queue, resume)
    if #queue == 1 then
      resume()
    end
  end)
  task.announce()
  await_normal_mode()
  local ok, result = pcall(function()
    return still_matters() and answer(question, still_matters)
  end)
  table.remove(queue, 1)
  if queue[1] then
    vim.schedule(queue[1])
  end
  task.announce()
  if not ok then
    task.notify(('"%s" was denied: %s'):format(question.title, result), vim.log.levels.WARN)
  end
  return ok and result or { decision = 'deny' }
end

return M
