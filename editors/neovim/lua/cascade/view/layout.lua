--- Builds the lines of the panel.
local checks = require('cascade.checks')
local text = require('cascade.text')

local M = {}

--- A line and its highlight group. A model's reply has none, and is coloured as Markdown.
---@class cascade.Line
---@field [1] string
---@field [2]? string
---@field agent? string The id of the agent that a line of the tree stands for.

---@param lines cascade.Line[]
---@param content string
---@param group? string
---@param prefix? string Starts the first line. The others are indented to match.
function M.add(lines, content, group, prefix)
  prefix = prefix or ''
  local indent = (' '):rep(vim.api.nvim_strwidth(prefix))
  for index, line in ipairs(text.split(content)) do
    table.insert(lines, { (index == 1 and prefix or indent) .. line, group })
  end
end

---@param lines cascade.Line[]
function M.add_gap(lines)
  if #lines > 0 and lines[#lines][1] ~= '' then
    table.insert(lines, { '' })
  end
end

--- A command's output without colours, blank lines and what a carriage return wrote over.
---@param lines cascade.Line[]
---@param output string
---@param limit? integer Only so many lines, from the end.
function M.add_output(lines, output, limit)
  local shown = {}
  for line in output:gsub('\27%[[%d;?]*%a', ''):gmatch('[^\n]+') do
    local pieces = vim.split(line, '\r', { trimempty = true })
    if line:find('%S') then
      table.insert(shown, { '  │ ' .. pieces[#pieces], 'CascadeMuted' })
    end
  end
  vim.list_extend(lines, shown, math.max(1, #shown - (limit or #shown) + 1))
end

--- A check's mark, with all that qualifies it.
---@param lines cascade.Line[]
---@param check cascade.Check
function M.add_check(lines, check)
  local verdict = checks.verdict({ check })
  local parts = { check.command, verdict.label }
  parts[#parts + 1] = check.stale and 'stale' or nil
  parts[#parts + 1] = check.hunks and 'some hunks only' or nil
  parts[#parts + 1] = check.sandbox == 'none' and not check.couldNotRun and 'no sandbox' or nil
  if #check.changedTests > 0 then
    table.insert(parts, 'tests changed: ' .. table.concat(check.changedTests, ', '))
  end
  local in_doubt = check.status == 'passed' and (check.stale or #check.changedTests > 0)
  local group = in_doubt and 'CascadeWarning' or verdict.group
  M.add(lines, table.concat(parts, ' · '), group, verdict.sign .. ' ')
end

return M
