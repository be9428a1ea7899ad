--- Puts the server's questions to the user, one at a time.
local task = require('cascade.task')

local M = {}

-- Deny comes first, so that a stray <CR> in a picker permits nothing.
local CHOICES = {
  { decision = 'deny', label = 'Deny' },
  { decision = 'once', label = 'Allow once' },
  { decision = 'session', label = 'Allow for this session' },
}

--- The first is being asked. The others wait for their turn.
---@type function[]
local queue = {}

---@return boolean
function M.is_waiting()
  return #queue > 0
end

---@async
---@param event string
---@param pattern string
local function await_event(event, pattern)
  task.await(function(resume)
    local callback = vim.schedule_wrap(resume)
    vim.api.nvim_create_autocmd(event, { pattern = pattern, once = true, callback = callback })
  end)
end

---@async
---@param question cascade.Question
---@return string decision
local function pick(question)
  local choice = task.await(function(resume)
    vim.ui.select(CHOICES, {
      prompt = 'Cascade: ' .. question.title,
      kind = 'cascade.approve',
      format_item = function(item)
        return item.label
      end,
    }, resume)
  end)
  return choice and choice.decision or 'deny'
end

---@async
---@param question cascade.Question
---@param still_matters fun(): boolean
---@return string decision
function M.ask(question, still_matters)
  task.await(function(resume)
    table.insert(queue, resume)
    if #queue == 1 then
      resume()
    end
  end)
  -- The panel draws the question's detail before a picker can block the screen.
  task.announce()
  await_event('User', 'CascadeChanged')
  -- Keys that were meant for the buffer must not answer a question.
  while vim.fn.mode(true) ~= 'n' do
    await_event('ModeChanged', '*:n')
  end
  -- The default picker raises an error on CTRL-C.
  local ok, decision = pcall(function()
    return still_matters() and pick(question)
  end)
  table.remove(queue, 1)
  if queue[1] then
    vim.schedule(queue[1])
  end
  task.announce()
  return ok and decision or 'deny'
end

return M
