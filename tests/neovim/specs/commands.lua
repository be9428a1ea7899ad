local expect = require('support.expect')
local tools = require('support.tools')

local ALLOW_ALL = { permissions = { allow = { 'Bash(*)' } } }

return function(test)
  test('the last lines of output are shown while a command runs', function(nvim)
    nvim:set(ALLOW_ALL)
    nvim.model:script({ tools.shell([[seq 11 19; printf '1%%\r\033[32mall\033[0m\n'; sleep 600]]) })
    nvim:command('Cascade count')
    nvim:await_panel('sleep 600\n  │ 17\n  │ 18\n  │ 19\n  │ all\n')
    nvim:await_panel('\nsandbox: ')
    nvim:command('CascadeStop')
    nvim:await_panel('\ncancelled')
  end)

  test('the lack of a sandbox is shown', function(nvim)
    nvim:set(ALLOW_ALL)
    nvim:set({ sandbox = { level = 'none' } })
    nvim:run(':Cascade greet<CR>', { tools.shell('echo hello') }, { text = 'Greeted.' })
    expect.contains(nvim:panel(), 'sandbox: none, not confined')
  end)

  test(':CascadeNew stops the background commands', function(nvim)
    local name = vim.fs.basename(nvim.scratch) .. '-daemon-of-' .. vim.fn.getpid()
    local function await_alive(alive)
      expect.eventually(function()
        expect.equal(vim.system({ 'pgrep', '-f', '^' .. name }):wait().code == 0, alive)
      end)
    end
    nvim:set(ALLOW_ALL)
    local serve = tools.shell(('exec -a %s sleep 600'):format(name), 'daemon')
    nvim:run(':Cascade serve<CR>', { serve }, { text = 'Serving.' })
    await_alive(true)
    nvim:command('CascadeNew')
    await_alive(false)
  end)

  test(':CascadeAuto runs commands unasked and applies what passes, until it is off', function(nvim)
    nvim:set({ checks = { 'grep -q ONE a.txt' } })
    nvim:write('closed.txt', 'two\n')
    nvim:open('old.txt', 'old\n')
    nvim:open('a.txt', 'one\n')
    nvim:command('CascadeAuto on')
    nvim:await_message(' on')
    nvim:run(':Cascade shout in closed.txt, and drop old.txt<CR>', {
      tools.shell('echo hello'),
      tools.edit('a.txt', 'one', 'ONE'),
      tools.edit('closed.txt', 'two', 'TWO'),
      tools.delete('old.txt'),
      tools.finish(),
    })
    nvim:await_panel(' · applied')
    nvim:await_status('')
    expect.equal({ nvim:lines('a.txt'), nvim:lines('closed.txt') }, { { 'ONE' }, { 'TWO' } })
    expect.equal(nvim:disk('old.txt'), nil)

    nvim:command('CascadeAuto off')
    nvim:await_message(' off')
    nvim.model:script({ tools.shell('echo hello') })
    nvim:command('Cascade again')
    nvim:await_question()
  end)
end
