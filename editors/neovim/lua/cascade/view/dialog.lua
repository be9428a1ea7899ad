--- A window that shows a question in full, with its choices below it. `vim.ui.select` will not do:
--- most pickers cut their prompt to one line, and cover whatever else shows it.
local text = require('cascade.text')
local api = vim.api

require('cascade.view.highlights')

local M = {}

local namespace = api.nvim_create_namespace('cascade.dialog')

local WINDOW_OPTIONS = {
  wrap = true,
  smoothscroll = true,
  winfixbuf = true,
  foldenable = false,
  conceallevel = 0,
  scrolloff = 0,
  cursorline = true,
}

local WINBAR = '%#CascadeMuted# number and Enter to choose   q DISMISS%=%#CascadeWarning#'
  .. [[%{line('w$') < line('$') ? 'There is more: Enter scrolls ' : ''}]]

--- The kinds whose detail is prose, and what closing their window means.
local PROSE = { plan = 'refuse', question = 'let the agent decide' }

--- Unlike `text.split`, this keeps carriage returns, which mean something in a command.
---@param content string
---@return string[]
local function exact_lines(content)
  return vim.split(content, '\n', { plain = true })
end

---@param question cascade.Question
---@param labels string[]
---@return integer buf
local function create_buffer(question, labels)
  local title = exact_lines(question.title)
  -- Prose has numbered lists of its own, which must not pass for the choices.
  local detail = PROSE[question.kind] and question.detail:gsub('[^\n]+', '    %0')
    or question.detail
  local lines = vim.iter({ title, '', exact_lines(detail), '' }):flatten():totable()
  for index, label in ipairs(labels) do
    table.insert(lines, ('%d. %s'):format(index, text.one_line(label)))
  end
  local buf = api.nvim_create_buf(false, true)
  api.nvim_buf_set_name(buf, 'cascade://question')
  api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  vim.bo[buf].modifiable = false
  vim.bo[buf].bufhidden = 'wipe'
  vim.hl.range(buf, namespace, 'CascadeWarning', { 0, 0 }, { #title, 0 })
  vim.hl.range(buf, namespace, 'CascadeActive', { #lines - #labels, 0 }, { #lines - 1, -1 })
  return buf
end

--- Takes the cursor, and puts it on the title, where a stray <CR> chooses nothing.
---@param question cascade.Question
---@param labels string[]
---@param on_close fun(index?: integer) Gets the choice, unless the window was closed without one.
---@return fun() close
function M.open(question, labels, on_close)
  local origin, buf, chosen = api.nvim_get_current_win(), create_buffer(question, labels), nil
  local win = api.nvim_open_win(buf, true, { split = 'below', win = -1, style = 'minimal' })
  for name, value in pairs(WINDOW_OPTIONS) do
    vim.wo[win][0][name] = value
  end
  local prose = PROSE[question.kind]
  vim.wo[win][0].winbar = WINBAR:gsub('DISMISS', prose or 'deny')
  vim.wo[win][0].linebreak = prose ~= nil
  vim.wo[win][0].breakindent = prose ~= nil
  local height_with_winbar = api.nvim_win_text_height(win, {}).all + 1
  api.nvim_win_set_height(win, math.min(height_with_winbar, math.floor(vim.o.lines * 0.7)))

  local function close()
    if api.nvim_get_current_buf() == buf and api.nvim_win_is_valid(origin) then
      api.nvim_set_current_win(origin)
    end
    if api.nvim_buf_is_valid(buf) then
      api.nvim_buf_delete(buf, { force = true })
    end
  end

  local function choose()
    -- Nothing is allowed while the end of the command is out of sight. Half pages overlap, so
    -- the markers at the window's edges hide nothing.
    if vim.fn.line('w$') < vim.fn.line('$') then
      return vim.cmd.normal({ vim.keycode('<C-d>'), bang = true })
    end
    local index = vim.v.count > 0 and vim.v.count or vim.fn.line('.') - vim.fn.line('$') + #labels
    if labels[index] then
      chosen = index
      close()
    end
  end

  vim.keymap.set('n', '<CR>', choose, { buffer = buf })
  vim.keymap.set('n', 'q', close, { buffer = buf, nowait = true })
  api.nvim_create_autocmd('BufWipeout', {
    buffer = buf,
    callback = vim.schedule_wrap(function()
      on_close(chosen)
    end),
  })
  return close
end

return M
