--- What a check's result means to the user.
local M = {}

---@alias cascade.Verdict { label: string, sign: string, group: string }

--- Most pressing first.
---@type cascade.Verdict[]
local VERDICTS = {
  { label = 'running', sign = '●', group = 'CascadeActive' },
  { label = 'failed', sign = '✗', group = 'CascadeError' },
  { label = 'could not run', sign = '!', group = 'CascadeWarning' },
  { label = 'already failing', sign = '!', group = 'CascadeWarning' },
  { label = 'unverified', sign = '?', group = 'CascadeWarning' },
  { label = 'skipped', sign = '–', group = 'CascadeMuted' },
  { label = 'passed', sign = '✓', group = 'CascadeDone' },
}

---@param check cascade.Check
---@return string
local function label_of(check)
  return check.couldNotRun and 'could not run'
    or check.status == 'failedBefore' and 'already failing'
    or check.status
end

--- The verdict of the check that matters most.
---@param checks cascade.Check[] At least one.
---@return cascade.Verdict
function M.verdict(checks)
  local labels = vim.tbl_map(label_of, checks)
  return vim.iter(VERDICTS):find(function(verdict)
    return vim.list_contains(labels, verdict.label)
  end)
end

--- Such as "checks passed (stale, tests changed)".
---@param checks cascade.Check[] At least one.
---@return string
function M.tally(checks)
  local stale, tests_changed = false, false
  for _, check in ipairs(checks) do
    stale = stale or check.stale
    tests_changed = tests_changed or #check.changedTests > 0
  end
  local caveats = { stale and 'stale' or nil }
  caveats[#caveats + 1] = checks[1].hunks and 'some hunks only' or nil
  caveats[#caveats + 1] = tests_changed and 'tests changed' or nil
  return 'checks '
    .. M.verdict(checks).label
    .. (#caveats > 0 and (' (%s)'):format(table.concat(caveats, ', ')) or '')
end

return M
