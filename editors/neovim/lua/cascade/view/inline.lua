--- Draws hunks in their buffers with extmarks, which follow typing and leave the text alone.
local colour = require('cascade.view.colour')
local hunks = require('cascade.hunks')
local text = require('cascade.text')
local api = vim.api

require('cascade.view.highlights')

local M = {}

local namespace = api.nvim_create_namespace('cascade.hunks')

--- The extmark that spans each hunk's lines, by buffer and hunk key.
---@type table<integer, table<string, integer>>
local spans = {}
--- Hunks are redrawn as the user types, so their colours are kept from one drawing to the next.
---@type table<string, cascade.Chunks[]>, table<string, cascade.Chunks[]>
local coloured, coloured_before = {}, {}

--- The rows that the server gave, with the end excluded.
---@param hunk cascade.Hunk
---@return integer first, integer last
local function reported_rows(hunk)
  local finish = hunk.range['end']
  return hunk.range.start.line, finish.line + (finish.character > 0 and 1 or 0)
end

--- The rows that a hunk covers now, with the end excluded.
---@param hunk cascade.Hunk
---@return integer first, integer last
function M.rows(hunk)
  local span = api.nvim_buf_is_loaded(hunk.buf) and vim.tbl_get(spans, hunk.buf, hunks.key(hunk))
  local mark = span
    and api.nvim_buf_get_extmark_by_id(hunk.buf, namespace, span, { details = true })
  if mark and mark[3] then
    return mark[1], math.max(mark[1], mark[3].end_row)
  end
  return reported_rows(hunk)
end

--- The proposed lines, who wrote them and why, and a caption.
---@param hunk cascade.Hunk
---@return cascade.Chunks[]
local function virtual_lines(hunk)
  local conflict = hunks.is_conflict(hunk)
  local key = table.concat({ hunks.key(hunk), vim.o.columns, hunk.newText }, '\0')
  coloured[key] = coloured_before[key] or colour.new_lines(hunk)
  local lines = vim.list_slice(coloured[key])
  if hunk.author then
    local credit = hunks.byline(hunk.author) .. ' · ' .. text.one_line(hunk.author.reason)
    table.insert(lines, { { '│ ' .. credit, 'CascadeMuted' } })
  end
  table.insert(lines, {
    { '└ ' .. hunks.summary(hunk), conflict and 'CascadeWarning' or 'CascadeActive' },
    { conflict and '  :CascadeRedo' or '  :CascadeAccept', 'CascadeMuted' },
    { ' :CascadeReject', 'CascadeMuted' },
  })
  return lines
end

---@param hunk cascade.Hunk
---@return integer span
local function draw(hunk)
  local first, last = reported_rows(hunk)
  -- A hunk of a whole file is announced at the top, where it is seen.
  local lines_above = hunk.kind == 'edit' and last or 0
  api.nvim_buf_set_extmark(hunk.buf, namespace, math.max(lines_above - 1, 0), 0, {
    virt_lines = virtual_lines(hunk),
    virt_lines_above = lines_above == 0 and hunk.kind ~= 'create',
    virt_lines_overflow = 'scroll',
    strict = false,
  })
  return api.nvim_buf_set_extmark(hunk.buf, namespace, first, 0, {
    end_row = last,
    end_col = 0,
    hl_group = hunks.is_conflict(hunk) and 'CascadeConflict' or 'CascadeDelete',
    hl_eol = true,
    strict = false,
  })
end

--- Neovim hides virtual lines above the first line until the window is scrolled up to them.
---@param buf integer
function M.reveal_top(buf)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    api.nvim_win_call(win, function()
      if vim.fn.line('w0') == 1 then
        local fill = api.nvim_win_text_height(win, { end_row = 0 }).fill
        vim.fn.winrestview({ topfill = fill })
      end
    end)
  end
end

--- Replaces all that is drawn.
---@param open cascade.Hunk[]
function M.show(open)
  for buf in pairs(spans) do
    if api.nvim_buf_is_loaded(buf) then
      api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
    end
  end
  spans, coloured, coloured_before = {}, {}, coloured
  for _, hunk in ipairs(open) do
    if api.nvim_buf_is_loaded(hunk.buf) then
      spans[hunk.buf] = spans[hunk.buf] or {}
      spans[hunk.buf][hunks.key(hunk)] = draw(hunk)
    end
  end
  vim.iter(pairs(spans)):each(M.reveal_top)
end

return M
