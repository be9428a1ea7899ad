--- A floating buffer whose text is handed over when it is written.
local task = require('cascade.task')
local api = vim.api

local M = {}

--- The window closes once `submit` has returned. If that fails, the text is still there.
---@param title string
---@param lines string[]
---@param filetype string
---@param submit async fun(lines: string[])
---@param on_close? fun() Comes after `submit` has begun, also with `:wq`.
---@return fun() close
function M.open(title, lines, filetype, submit, on_close)
  local buf = api.nvim_create_buf(false, true)
  api.nvim_buf_set_name(buf, ('cascade://text/%d'):format(buf))
  api.nvim_buf_set_lines(buf, 0, -1, true, lines)
  vim.bo[buf].buftype = 'acwrite'
  vim.bo[buf].bufhidden = 'wipe'
  vim.bo[buf].modified = false
  local width = math.min(100, vim.o.columns - 4)
  local height = math.max(1, math.min(#lines + 6, vim.o.lines - 6))
  api.nvim_open_win(buf, true, {
    relative = 'editor',
    row = math.floor((vim.o.lines - height) / 3),
    col = math.floor((vim.o.columns - width) / 2) - 1,
    width = width,
    height = height,
    style = 'minimal',
    border = 'rounded',
    title = (' %s '):format(title),
    footer = ' :w submits, :q! cancels ',
    footer_pos = 'right',
  })
  vim.bo[buf].filetype = filetype

  local function close()
    if api.nvim_buf_is_valid(buf) then
      api.nvim_buf_delete(buf, { force = true })
    end
  end

  api.nvim_create_autocmd('BufWriteCmd', {
    buffer = buf,
    callback = function()
      local written = api.nvim_buf_get_lines(buf, 0, -1, true)
      vim.bo[buf].modified = false
      -- Scheduled, so that `:wq` closes this window and not the next one too.
      vim.schedule(function()
        task.run(function()
          submit(written)
          close()
        end)
      end)
    end,
  })
  if on_close then
    api.nvim_create_autocmd('BufWipeout', { buffer = buf, callback = vim.schedule_wrap(on_close) })
  end
  return close
end

return M
