--- Relates the cursor to hunks.
local hunks = require('cascade.hunks')
local inline = require('cascade.view.inline')
local proposals = require('cascade.proposals')
local quickfix = require('cascade.view.quickfix')
local api = vim.api

local M = {}

---@return cascade.Hunk[]
function M.require_open()
  local open = proposals.open()
  return #open > 0 and open or error('No hunks wait for review.', 0)
end

--- The smallest hunk on a row.
---@param candidates cascade.Hunk[]
---@param buf integer
---@param row integer
---@return cascade.Hunk?
function M.at(candidates, buf, row)
  local best, best_size = nil, math.huge
  for _, hunk in ipairs(candidates) do
    if hunk.buf == buf then
      local first, last = inline.rows(hunk)
      -- An insertion lies between two lines. Both reach it, unless they have hunks of their own.
      local size = last > first and last - first or api.nvim_buf_line_count(buf) + 1
      local touched = last > first and row >= first and row < last
        or last == first and (row == first or row == first - 1)
      if touched and size < best_size then
        best, best_size = hunk, size
      end
    end
  end
  return best
end

--- The open hunk under the cursor, in a file or in the quickfix list.
---@return cascade.Hunk
function M.under_cursor()
  local open, listed = M.require_open(), quickfix.key_under_cursor()
  local found = vim.iter(open):find(function(hunk)
    return hunks.key(hunk) == listed
  end)
  return found
    or M.at(open, api.nvim_get_current_buf(), vim.fn.line('.') - 1)
    or error('No hunk is under the cursor. :CascadeNext goes to one.', 0)
end

--- The row that the cursor lands on.
---@param hunk cascade.Hunk
---@return integer
local function landing_row(hunk)
  local first, last = inline.rows(hunk)
  return last > first and first or math.max(first - 1, 0)
end

--- Moves to a window that shows files, if the cursor is in the panel or the quickfix list.
local function leave_side_window()
  local windows = { api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr('#')) }
  for _, win in ipairs(vim.list_extend(windows, api.nvim_tabpage_list_wins(0))) do
    if win ~= 0 and vim.bo[api.nvim_win_get_buf(win)].buftype == '' then
      return api.nvim_set_current_win(win)
    end
  end
  vim.cmd('topleft new')
end

--- Goes to the next or previous open hunk, through all files and around the end.
---@param step 1|-1
function M.jump(step)
  local open = M.require_open()
  leave_side_window()
  local ordered = step == 1 and open or vim.iter(open):rev():totable()
  local buf, row = api.nvim_get_current_buf(), vim.fn.line('.') - 1
  local target = ordered[1]
  for index, hunk in ipairs(ordered) do
    if hunk.buf == buf then
      if (landing_row(hunk) - row) * step > 0 then
        target = hunk
        break
      end
      target = ordered[index % #ordered + 1]
    end
  end
  vim.cmd("normal! m'")
  local target_buf = vim.uri_to_bufnr(target.uri)
  vim.bo[target_buf].buflisted = true
  api.nvim_set_current_buf(target_buf)
  vim.fn.cursor(landing_row(target) + 1, 1)
  vim.cmd('normal! ^zvzz')
  inline.reveal_top(target_buf)
end

function M.list()
  quickfix.open(M.require_open())
end

return M
