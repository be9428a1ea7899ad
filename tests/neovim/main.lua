-- Runs each test of specs/ in a Neovim of its own, with its own server, model and scratch folder.
local here = vim.fs.dirname(vim.fs.abspath(arg[0]))
package.path = here .. '/?.lua;' .. package.path

local Editor = require('support.editor')

local filter = arg[1] or ''
local counts = { passed = 0, failed = 0, skipped = 0 }

local function report(result, name, detail)
  counts[result] = counts[result] + 1
  io.write(('%-7s %s\n%s'):format(result, name, detail and detail .. '\n' or ''))
  io.flush()
end

local function run(name, body)
  local editor = Editor.new()
  local ok, problem = xpcall(function()
    body(editor)
    editor:assert_no_errors()
  end, debug.traceback)
  if ok then
    report('passed', name)
  elseif vim.startswith(problem, 'Cannot run: ') then
    report(vim.env.CI and 'failed' or 'skipped', name, problem)
  else
    report('failed', name, problem .. '\n' .. select(2, pcall(editor.describe, editor)))
  end
  editor:close()
end

for file in vim.fs.dir(here .. '/specs') do
  local spec = file:gsub('%.lua$', '')
  require('specs.' .. spec)(function(name, body)
    name = spec .. ': ' .. name
    if name:find(filter, 1, true) then
      run(name, body)
    end
  end)
end

if counts.skipped > 0 then
  io.write(counts.skipped .. ' skipped\n')
end
io.write(('%d passed, %d failed\n'):format(counts.passed, counts.failed))
vim.cmd.cquit({ count = (counts.failed > 0 or counts.passed == 0) and 1 or 0 })
