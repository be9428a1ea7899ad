--- Words for what runs have cost, and for the cap that stopped one.
local M = {}

---@param usd number
---@return string
local function dollars(usd)
  return (usd >= 1 and '$%.2f' or '$%.4f'):format(usd)
end

--- The sum, unless it is zero. An unknown price must not pass for that.
---@param runs cascade.Run[]
---@return string?
function M.of(runs)
  local total, bound = 0, ''
  for _, run in ipairs(runs) do
    if not run.cost_usd then
      return '$?'
    end
    total, bound = total + run.cost_usd, run.estimated and '≤' or bound
  end
  return total > 0 and bound .. dollars(total) or nil
end

--- Such as "$0.0015 (session $0.0045)", where the first is the cost of the last run.
---@param runs cascade.Run[]
---@return string?
function M.of_run_and_session(runs)
  local total = M.of(runs)
  if not total or #runs == 1 then
    return total
  end
  return ('%s (session %s)'):format(M.of({ runs[#runs] }) or dollars(0), total)
end

--- How to go on, if a cap stopped the run.
---@param run cascade.Run
---@return string?
function M.offer(run)
  if not run.outcome or run.outcome.status ~= 'budget' then
    return nil
  end
  -- A restored turn does not say which cap it met.
  local cap, target = run.outcome.cap, ''
  if cap then
    local is_tokens = cap.key == 'maxTokensPerRun'
    target = ' to ' .. (is_tokens and ('%d tokens'):format(cap.raised) or dollars(cap.raised))
  end
  return (':CascadeContinue! raises the cap%s and goes on.'):format(target)
end

return M
