--- Puts the server's questions to the user, one at a time.
local dialog = require('cascade.view.dialog')
local outline = require('cascade.outline')
local scratch = require('cascade.view.scratch')
local task = require('cascade.task')

local M = {}

---@class cascade.Answer
---@field decision cascade.Decision
---@field reason? string
---@field answer? string
---@field sections? cascade.Assignment[]

--- A question while it is being asked.
---@class cascade.Asking
---@field question cascade.Question
---@field still_matters fun(): boolean
---@field draft? string[] The plan as last written, so that `:wq` on a mistake loses nothing.

--- A choice that takes more than a key. If `ask` gives no answer, the question is asked again.
---@alias cascade.FollowUp { label: string, ask: async fun(asking: cascade.Asking): cascade.Answer? }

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

--- Waits for the user in a window, which is closed if the question is withdrawn.
---@async
---@param asking cascade.Asking
---@param open fun(on_close: function): fun() Returns what closes the window.
---@return any
local function await_window(asking, open)
  local watcher
  local result = task.await(function(resume)
    local close = open(resume)
    watcher = vim.api.nvim_create_autocmd('User', {
      pattern = 'CascadeChanged',
      nested = true,
      callback = function()
        if not asking.still_matters() then
          close()
        end
      end,
    })
  end)
  vim.api.nvim_del_autocmd(watcher)
  return result
end

---@async
---@return cascade.Answer
local function deny_with_reason()
  return { decision = 'deny', reason = task.input('Why not: ') }
end

---@async
---@param asking cascade.Asking
---@return cascade.Answer?
local function edit_plan(asking)
  local lines, sections = asking.draft or outline.write(asking.question.plan.sections), nil
  await_window(asking, function(on_close)
    return scratch.open('Plan: writing it approves it', lines, 'markdown', function(written)
      asking.draft = written
      sections = outline.read(written)
    end, on_close)
  end)
  return sections and { decision = 'once', sections = sections }
end

---@async
---@return cascade.Answer?
local function steer_plan()
  local guidance = task.input('What should change: ')
  return guidance and { decision = 'deny', reason = guidance }
end

---@async
---@return cascade.Answer?
local function answer_freely()
  local words = task.input('Answer: ')
  return words and { decision = 'once', answer = words }
end

local ASKED_BY_A_MODEL = { { label = 'Deny, and tell the model why', ask = deny_with_reason } }

--- They come after the server's own choices.
---@type table<string, cascade.FollowUp[]>
local FOLLOW_UPS = {
  command = ASKED_BY_A_MODEL,
  network = ASKED_BY_A_MODEL,
  realTree = ASKED_BY_A_MODEL,
  tool = ASKED_BY_A_MODEL,
  edit = ASKED_BY_A_MODEL,
  plan = {
    { label = 'Edit, then approve', ask = edit_plan },
    { label = 'Steer: say what should change, and have it planned again', ask = steer_plan },
  },
  question = { { label = 'Answer in your own words', ask = answer_freely } },
}

---@async
---@param asking cascade.Asking
---@return cascade.Answer?
local function answer(asking)
  await_normal_mode()
  if not asking.still_matters() then
    return nil
  end
  local question = asking.question
  local follow_ups = FOLLOW_UPS[question.kind] or {}
  local labels = vim.tbl_map(function(choice)
    return choice.label
  end, vim.list_extend(vim.list_slice(question.choices), follow_ups))
  local index = await_window(asking, function(on_close)
    return dialog.open(question, labels, on_close)
  end)
  local choice = question.choices[index]
  if choice then
    local is_an_answer = question.kind == 'question' and choice.decision ~= 'deny'
    return { decision = choice.decision, answer = is_an_answer and choice.label or nil }
  end
  return index and (follow_ups[index - #question.choices].ask(asking) or answer(asking))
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
  local ok, result = pcall(answer, { question = question, still_matters = still_matters })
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
