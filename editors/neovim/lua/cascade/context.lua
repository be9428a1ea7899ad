--- What a prompt carries from the buffer that it came from.
local text = require('cascade.text')
local workspace = require('cascade.workspace')
local api = vim.api

local M = {}

local namespace = api.nvim_create_namespace('cascade.selection')

---@class cascade.Origin
---@field buf integer
---@field mark? integer An extmark, so that the selection follows edits while the prompt is written.
---@field linewise? boolean

--- Neovim gives a command the same two line numbers for `'<,'>` as for a range typed in full.
---@param lines [integer, integer]
---@return boolean
local function is_last_visual_area(lines)
  return lines[1] == vim.fn.line("'<")
    and lines[2] == vim.fn.line("'>")
    and not vim.fn.histget(':'):find('^[%d%%.,;$+-]+Cascade')
end

--- The panel stands for the window that the user came from.
---@return integer
function M.source_buffer()
  local from_panel = vim.bo.filetype == 'cascade'
  return from_panel and api.nvim_win_get_buf(vim.fn.win_getid(vim.fn.winnr('#')))
    or api.nvim_get_current_buf()
end

--- Notes where the user is, and leaves Visual mode.
---@param lines? [integer, integer] A command's range, from 1.
---@return cascade.Origin
function M.capture(lines)
  local visual = vim.fn.mode():find('^[vV\22]') ~= nil
  if visual then
    vim.cmd('normal! \27')
    lines = { vim.fn.line("'<"), vim.fn.line("'>") }
  end
  if not lines then
    return { buf = M.source_buffer() }
  end
  local buf = api.nvim_get_current_buf()
  if not workspace.path(buf) then
    error('A selection must be in a file. Name this buffer with :file, or leave the range out.', 0)
  end
  local linewise = vim.fn.visualmode() ~= 'v' or not (visual or is_last_visual_area(lines))
  local start_col, end_col = 0, #text.line(buf, lines[2] - 1)
  if not linewise then
    local rows = vim.fn.getregionpos(vim.fn.getpos("'<"), vim.fn.getpos("'>"), { eol = true })
    start_col, end_col = rows[1][1][3] - 1, math.min(end_col, rows[#rows][2][3])
  end
  local mark = api.nvim_buf_set_extmark(buf, namespace, lines[1] - 1, start_col, {
    end_row = lines[2] - 1,
    end_col = end_col,
  })
  return { buf = buf, mark = mark, linewise = linewise }
end

---@param origin cascade.Origin
---@return lsp.Range
local function selected_range(origin)
  local row, col, details =
    unpack(api.nvim_buf_get_extmark_by_id(origin.buf, namespace, origin.mark, { details = true }))
  ---@cast details vim.api.keyset.extmark_details
  api.nvim_buf_del_extmark(origin.buf, namespace, origin.mark)
  if not origin.linewise then
    return text.range(row, col, details.end_row, details.end_col)
  end
  local finish = text.finish(origin.buf)
  if details.end_row < finish.line then
    return text.range(row, 0, details.end_row + 1, 0)
  end
  return text.range(row, 0, finish.line, finish.character)
end

---@param found vim.Diagnostic
---@return lsp.Diagnostic
local function to_lsp(found)
  return {
    range = text.range(found.lnum, found.col, found.end_lnum, found.end_col),
    severity = found.severity,
    message = found.message,
    source = found.source,
    code = found.code,
  }
end

--- The fields of `cascade/run` that describe the origin.
---@param origin cascade.Origin
---@return { activeFile?: string, selection?: lsp.Location, diagnostics?: lsp.Diagnostic[] }
function M.describe(origin)
  if not workspace.path(origin.buf) then
    return {}
  end
  local uri = vim.uri_from_bufnr(origin.buf)
  return {
    activeFile = uri,
    selection = origin.mark and { uri = uri, range = selected_range(origin) },
    diagnostics = vim.tbl_map(to_lsp, vim.diagnostic.get(origin.buf)),
  }
end

return M
