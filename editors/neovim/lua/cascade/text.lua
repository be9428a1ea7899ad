--- A buffer as the text that the server holds. Columns count bytes, as Neovim's do.
local api = vim.api

local M = {}

---@param buf integer
---@return string
local function line_ending(buf)
  return vim.bo[buf].fileformat == 'dos' and '\r\n' or '\n'
end

--- The API shows one blank line both for an empty buffer and for a file that holds one newline.
---@param buf integer
---@return boolean
local function ends_with_newline(buf)
  return vim.bo[buf].endofline
    and (api.nvim_buf_line_count(buf) > 1 or api.nvim_buf_call(buf, vim.fn.wordcount).bytes > 0)
end

--- The line at `row`, which is empty past the end.
---@param buf integer
---@param row integer
---@return string
function M.line(buf, row)
  return api.nvim_buf_get_lines(buf, row, row + 1, false)[1] or ''
end

--- What shapes the text apart from its lines. Neovim reports no edit when this changes.
---@param buf integer
---@return { ending: string, final_newline: boolean }
function M.format(buf)
  return { ending = line_ending(buf), final_newline = ends_with_newline(buf) }
end

--- The rows from `first` up to `last`, each with its line ending.
---@param buf integer
---@param first integer
---@param last integer
---@return string
function M.rows(buf, first, last)
  local lines = api.nvim_buf_get_lines(buf, first, last, true)
  if last < api.nvim_buf_line_count(buf) or ends_with_newline(buf) then
    table.insert(lines, '')
  end
  return table.concat(lines, line_ending(buf))
end

---@param buf integer
---@return string
function M.whole(buf)
  return M.rows(buf, 0, api.nvim_buf_line_count(buf))
end

--- The position after the last character.
---@param buf integer
---@return lsp.Position
function M.finish(buf)
  local count = api.nvim_buf_line_count(buf)
  if ends_with_newline(buf) then
    return { line = count, character = 0 }
  end
  return { line = count - 1, character = #M.line(buf, count - 1) }
end

---@param start_row integer
---@param start_col integer
---@param end_row integer
---@param end_col integer
---@return lsp.Range
function M.range(start_row, start_col, end_row, end_col)
  return {
    start = { line = start_row, character = start_col },
    ['end'] = { line = end_row, character = end_col },
  }
end

--- Splits text for display. A final line ending starts no new line.
---@param text string
---@return string[]
function M.split(text)
  return text == '' and {} or vim.split((text:gsub('\r?\n$', '')), '\r?\n')
end

---@param text string
---@return string
function M.one_line(text)
  return (vim.trim(text):gsub('%s+', ' '))
end

--- Unlike `vim.lsp.util.apply_text_edits`, this gives exactly the text that the server expects,
--- also at the end of the buffer and among mixed line endings.
---@param buf integer
---@param edit lsp.TextEdit
local function replace(buf, edit)
  local from, to = edit.range.start, edit.range['end']
  local before = M.line(buf, from.line):sub(1, from.character)
  local after = M.line(buf, to.line):sub(to.character + 1)
  local separator = line_ending(buf) == '\n' and '\n' or '\r?\n'
  local lines = vim.split(before .. edit.newText .. after, separator)
  local last = to.line + 1
  if to.line >= M.finish(buf).line then
    vim.bo[buf].endofline = lines[#lines] == ''
    if vim.bo[buf].endofline then
      table.remove(lines)
    end
  elseif to.character == 0 and lines[#lines] == after then
    -- The line after a whole-line edit keeps its marks.
    table.remove(lines)
    last = to.line
  end
  api.nvim_buf_set_lines(buf, from.line, last, false, lines)
end

--- Applies edits that all refer to the present text.
---@param buf integer
---@param edits lsp.TextEdit[]
function M.apply(buf, edits)
  local order = vim.fn.range(1, #edits)
  table.sort(order, function(a, b)
    local p, q = edits[a].range.start, edits[b].range.start
    if p.line ~= q.line then
      return p.line > q.line
    elseif p.character ~= q.character then
      return p.character > q.character
    end
    return a > b
  end)
  for _, index in ipairs(order) do
    replace(buf, edits[index])
  end
end

return M
