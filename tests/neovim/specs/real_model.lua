local expect = require('support.expect')

local SET_UP_TIMEOUT_MS = 20 * 60 * 1000
local RUN_TIMEOUT_MS = 5 * 60 * 1000
local ON_DISK = 'def shout(text):\n    return text\n'

-- Has the editor find a real Ollama with no configuration. It lives until its stdin closes.
local function use_local_model(nvim)
  local host, log, exited = nil, {}, false
  local process = vim.system(
    { nvim.repository .. '/scripts/with-local-model', 'sh', '-c', 'echo "$OLLAMA_HOST"; cat' },
    {
      stdin = true,
      stdout = function(_, data)
        host = host or data
      end,
      stderr = function(_, data)
        table.insert(log, data)
      end,
    },
    function()
      exited = true
    end
  )
  table.insert(nvim.cleanups, function()
    process:write(nil)
    process:wait(30000)
  end)
  vim.wait(SET_UP_TIMEOUT_MS, function()
    return host or exited
  end)
  if not host then
    error('Cannot run: the local model could not be set up.\n' .. table.concat(log), 0)
  end
  nvim.ollama_host = vim.trim(host)
  nvim:configure(vim.empty_dict())
end

return function(test)
  for _, command in ipairs({ ':Cascade', ':%CascadeRewrite' }) do
    test(command .. ' turns an unsaved buffer into working code', function(nvim)
      if vim.fn.executable('python3') == 0 then
        error('Cannot run: python3, which runs the result, is not on PATH.', 0)
      end
      use_local_model(nvim)
      nvim:open('shout.py', ON_DISK)
      nvim:type('GA.upper()<Esc>' .. command .. ' Return an empty string if text is None.<CR>')
      expect.eventually(function()
        assert(nvim:panel():find('\ndone · ') or nvim:panel():find('\nfailed'), 'the run goes on')
      end, RUN_TIMEOUT_MS)
      nvim:await_panel('To review')
      nvim:accept_all()

      local program = table.concat(nvim:lines(), '\n') .. '\nprint([shout(None), shout("hi")])'
      local result = vim.system({ 'python3', '-c', program }):wait(10000)
      expect.equal(result.stdout .. result.stderr, "['', 'HI']\n")
      expect.equal(nvim:disk('shout.py'), ON_DISK)
    end)
  end
end
