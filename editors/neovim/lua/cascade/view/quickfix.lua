--- A quickfix list of the open hunks, which stays current once it has been asked for.
local hunks = require('cascade.hunks')
local text = require('cascade.text')

local M = {}

---@type integer?
local list_id

---@param hunk cascade.Hunk
---@return vim.quickfix.entry
local function entry(hunk)
  local sample = hunk.kind == 'edit'
    and (text.split(hunk.newText)[1] or text.split(hunk.oldText)[1])
  return {
    bufnr = vim.uri_to_bufnr(hunk.uri),
    lnum = hunk.range.start.line + 1,
    text = hunks.summary(hunk) .. (sample and '  ' .. vim.trim(sample) or ''),
    user_data = { cascade = hunks.key(hunk) },
  }
end

--- The list's place in the quickfix stack, unless it has left it.
---@return integer?
local function stack_number()
  local number = list_id and vim.fn.getqflist({ id = list_id, nr = 0 }).nr
  return number ~= 0 and number or nil
end

---@param open cascade.Hunk[]
function M.update(open)
  if stack_number() then
    vim.fn.setqflist({}, 'u', { id = list_id, items = vim.tbl_map(entry, open) })
  end
end

---@param open cascade.Hunk[]
function M.open(open)
  if not stack_number() then
    vim.fn.setqflist({}, ' ', { title = 'Cascade', nr = '$' })
    list_id = vim.fn.getqflist({ id = 0 }).id
  end
  M.update(open)
  vim.cmd(('silent %dchistory | botright copen %d'):format(stack_number(), math.min(#open + 1, 10)))
end

--- The key of the hunk under the cursor, if that is in the quickfix window.
---@return string?
function M.key_under_cursor()
  if vim.fn.win_gettype() == 'quickfix' then
    return vim.tbl_get(vim.fn.getqflist(), vim.fn.line('.'), 'user_data', 'cascade')
  end
end

return M
