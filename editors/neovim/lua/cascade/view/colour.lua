--- Colours a hunk's new lines, which as virtual text get no highlighting from Neovim.
local text = require('cascade.text')

local M = {}

local MAX_PARSED_BYTES = 20000

--- Pieces of text, each with its highlight groups.
---@alias cascade.Chunks [string, string|string[]][]

--- The syntax group of each byte, by line and column, if Tree-sitter knows the language.
---@param lines string[]
---@param filetype string
---@return table<integer, table<integer, string>>
local function syntax_groups(lines, filetype)
  local groups, source = {}, table.concat(lines, '\n')
  for row = 1, #lines do
    groups[row] = {}
  end
  local language = vim.treesitter.language.get_lang(filetype) or ''
  local query = #source <= MAX_PARSED_BYTES
    and vim.treesitter.language.add(language)
    and vim.treesitter.query.get(language, 'highlights')
  if not query then
    return groups
  end
  local tree = vim.treesitter.get_string_parser(source, language):parse()[1]
  for id, node in query:iter_captures(tree:root(), source) do
    local capture = query.captures[id]
    if not capture:find('^_') and not capture:find('spell$') then
      local first_row, first_col, last_row, last_col = node:range()
      for row = first_row, math.min(last_row, #lines - 1) do
        local from = row == first_row and first_col + 1 or 1
        for col = from, row == last_row and last_col or #lines[row + 1] do
          groups[row + 1][col] = ('@%s.%s'):format(capture, language)
        end
      end
    end
  end
  return groups
end

--- The first and last byte of the characters in `new` that lie between what it shares with `old`.
---@param old string
---@param new string
---@return integer, integer
local function changed_part(old, new)
  local shorter, head, tail = math.min(#old, #new), 0, 0
  while head < shorter and old:byte(head + 1) == new:byte(head + 1) do
    head = head + 1
  end
  while tail < shorter - head and old:byte(-tail - 1) == new:byte(-tail - 1) do
    tail = tail + 1
  end
  local first, last = head + 1, #new - tail
  if first > last then
    return 0, 0
  end
  return first + vim.str_utf_start(new, first), last + vim.str_utf_end(new, last)
end

---@param line string
---@param old string The line that it replaces.
---@param syntax table<integer, string>
---@return cascade.Chunks
local function chunks(line, old, syntax)
  local first, last = changed_part(old, line)
  local function groups_at(col)
    return { col >= first and col <= last and 'CascadeAddText' or 'CascadeAdd', syntax[col] }
  end
  local pieces, start = {}, 1
  for col = 1, #line do
    if col == #line or not vim.deep_equal(groups_at(col), groups_at(col + 1)) then
      table.insert(pieces, { line:sub(start, col), groups_at(col) })
      start = col + 1
    end
  end
  -- Virtual lines cannot be highlighted to the window's edge in any other way.
  table.insert(pieces, { (' '):rep(vim.o.columns), 'CascadeAdd' })
  return pieces
end

---@param hunk cascade.Hunk
---@return cascade.Chunks[]
function M.new_lines(hunk)
  local old, new = text.split(hunk.oldText), text.split(hunk.newText)
  local syntax, lines = syntax_groups(new, vim.bo[hunk.buf].filetype), {}
  for row, line in ipairs(new) do
    lines[row] = chunks(line, #old == #new and old[row] or line, syntax[row])
  end
  return lines
end

return M
