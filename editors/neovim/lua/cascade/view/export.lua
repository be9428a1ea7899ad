--- A window for a file that the server has made, which is saved only if the user writes it.
local text = require('cascade.text')
local api = vim.api

local M = {}

---@param name string
---@param content string
function M.open(name, content)
  local buf = api.nvim_create_buf(true, true)
  api.nvim_buf_set_name(buf, ('cascade://export/%d/%s'):format(buf, name))
  api.nvim_buf_set_lines(buf, 0, -1, true, text.split(content))
  api.nvim_open_win(buf, true, { split = 'below', win = -1 })
  vim.bo[buf].filetype = vim.filetype.match({ filename = name }) or ''
end

return M
