--- The end of the panel: what waits for review, and how its checks stand.
local hunks = require('cascade.hunks')
local layout = require('cascade.view.layout')
local workspace = require('cascade.workspace')

local M = {}

---@param lines cascade.Line[]
---@param open cascade.Hunk[] Ordered by file.
local function add_files(lines, open)
  local files = {}
  for _, hunk in ipairs(open) do
    if #files == 0 or files[#files][1].uri ~= hunk.uri then
      table.insert(files, {})
    end
    table.insert(files[#files], hunk)
  end
  for _, file in ipairs(files) do
    local what = #file == 1 and hunks.summary(file[1]) or hunks.tally(file)
    local group = vim.iter(file):any(hunks.is_conflict) and 'CascadeWarning' or 'CascadeActive'
    layout.add(lines, workspace.label(file[1].uri) .. ' · ' .. what, group, '  ')
  end
end

---@param lines cascade.Line[]
---@param checks cascade.Check[]
local function add_checks(lines, checks)
  local hint = ''
  for _, check in ipairs(checks) do
    layout.add_check(lines, check)
    if check.status == 'running' then
      hint = ':CascadeSkip'
    elseif check.stale or check.status == 'skipped' then
      hint = hint == '' and ':CascadeCheck all' or hint
    end
    if check.status == 'failed' or check.status == 'failedBefore' or check.couldNotRun then
      layout.add_output(lines, check.output)
    end
  end
  layout.add(lines, hint, 'CascadeMuted')
end

---@param open cascade.Hunk[] Ordered by file.
---@param checks cascade.Check[]
---@return cascade.Line[]
function M.lines(open, checks)
  local lines = {}
  if #open > 0 then
    layout.add(lines, 'To review', 'CascadePrompt')
    add_files(lines, open)
    add_checks(lines, checks)
    layout.add(lines, ':CascadeNext  :CascadeList  :CascadeAccept all', 'CascadeMuted')
  end
  return lines
end

return M
