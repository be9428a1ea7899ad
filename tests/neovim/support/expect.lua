local M = {}

local TIMEOUT_MS = 15000

function M.equal(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(('expected %s\n but got %s'):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

function M.contains(text, part)
  if not text:find(part, 1, true) then
    error(('expected %s in:\n%s'):format(vim.inspect(part), text), 2)
  end
end

function M.lacks(text, part)
  if text:find(part, 1, true) then
    error(('did not expect %s in:\n%s'):format(vim.inspect(part), text), 2)
  end
end

-- Repeats an assertion until it holds.
function M.eventually(assertion, timeout_ms)
  local ok, problem
  vim.wait(timeout_ms or TIMEOUT_MS, function()
    ok, problem = pcall(assertion)
    return ok
  end, 5)
  assert(ok, problem)
end

return M
