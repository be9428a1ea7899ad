local expect = require('support.expect')
local tools = require('support.tools')

local GIVE_UP = { text = 'I cannot fix that.' }

local function shout(nvim, check, ...)
  nvim:set({ checks = { check } })
  nvim:open('a.txt', 'one\n\ntwo\n\nthree\n')
  nvim.model:script({ tools.edit('a.txt', 'one', 'ONE'), ... })
end

local function propose(nvim, check)
  shout(nvim, check, tools.finish())
  nvim.model:script(GIVE_UP)
  nvim:command('Cascade shout')
end

local function review_section(nvim)
  return nvim:panel():match('\nTo review\n.*') or ''
end

local function await_review(nvim, part)
  expect.eventually(function()
    expect.contains(review_section(nvim), part)
  end)
end

return function(test)
  test('a proposal arrives tested on unsaved text, and typing makes that stale', function(nvim)
    shout(nvim, 'grep -q ONE a.txt && grep -q unsaved a.txt', tools.finish())
    nvim:type('Gounsaved<Esc>:Cascade shout<CR>')
    nvim:await_status('Cascade: 1 hunk, checks passed')
    await_review(nvim, '✓ grep -q ONE a.txt && grep -q unsaved a.txt · passed\n')
    nvim:type('A too<Esc>')
    nvim:await_status('Cascade: 1 hunk, checks passed (stale)')
    await_review(nvim, 'passed · stale\n:CascadeCheck all')
    nvim:command('CascadeCheck all')
    nvim:await_status('Cascade: 1 hunk, checks passed')
    expect.equal(#nvim.model.prompts, 1)
  end)

  test('typing in a file with no hunks makes it stale too', function(nvim)
    nvim:write('b.txt', 'b\n')
    propose(nvim, 'grep -q ONE a.txt')
    nvim:await_status('Cascade: 1 hunk, checks passed')
    nvim:type(':edit b.txt<CR>A too<Esc>')
    nvim:await_status('Cascade: 1 hunk, checks passed (stale)')
  end)

  test('hunks are drawn while the checks run, which can be skipped', function(nvim)
    propose(nvim, 'echo begun; sleep 600')
    nvim:await_status('Cascade: running, 1 hunk, checks running')
    nvim:await_drawn({ '1-', '1 ONE', '1 └ +1 -1' })
    nvim:await_panel('running\n  │ begun')
    nvim:command('CascadeSkip')
    nvim:await_status('Cascade: 1 hunk, checks skipped')
  end)

  test('hunks can be accepted while the checks run', function(nvim)
    propose(nvim, 'sleep 600')
    nvim:await_status('Cascade: running, 1 hunk, checks running')
    nvim:command('CascadeAccept all')
    nvim:await_message('Accepted 1 hunk')
    nvim:command('CascadeSkip')
    nvim:await_status('')
    expect.equal(nvim:lines(), { 'ONE', '', 'two', '', 'three' })
  end)

  test('a failure is shown with its output', function(nvim)
    propose(nvim, '! grep ONE a.txt')
    nvim:await_panel('I cannot fix that.')
    expect.eventually(function()
      expect.contains(nvim:statusline(), '1 hunk, checks failed')
    end)
    await_review(nvim, '✗ ! grep ONE a.txt · failed\n')
    await_review(nvim, '│ ONE\n')
  end)

  test('an old failure is told from a new one', function(nvim)
    propose(nvim, 'echo broken; false')
    nvim:await_status('Cascade: 1 hunk, checks already failing')
  end)

  test('a check that nobody allowed could not run', function(nvim)
    nvim:set({ sandbox = { level = 'none' } })
    propose(nvim, 'true')
    nvim:choose('Deny')
    nvim:await_status('Cascade: 1 hunk, checks could not run')
    await_review(nvim, '! true · could not run\n  │ ')
  end)

  test('changed tests are named beside the mark', function(nvim)
    nvim:set({ checks = { 'true' } })
    nvim:open('test_a.py', 'def test_a():\n    assert 1 == 2\n')
    nvim:run(':Cascade fix it<CR>', { tools.edit('test_a.py', '2', '1'), tools.finish() })
    nvim:await_status('Cascade: 1 hunk, checks passed (tests changed)')
    await_review(nvim, '✓ true · passed · tests changed: test_a.py')
  end)

  test('one hunk can be checked without the others', function(nvim)
    local both_or_neither = 'test "$(grep -c ONE a.txt)" = "$(grep -c TWO a.txt)"'
    shout(nvim, both_or_neither, tools.edit('a.txt', 'two', 'TWO'), tools.finish())
    nvim:command('Cascade shout')
    nvim:await_status('Cascade: 2 hunks, checks passed')
    nvim:command('CascadeCheck hunk')
    nvim:await_panel('❯ Check 1 of 2 hunks')
    await_review(nvim, ' · failed')
    expect.eventually(function()
      expect.lacks(nvim:statusline(), 'running')
    end)
    nvim:command('CascadeCheck file')
    nvim:await_status('Cascade: 2 hunks, checks passed')
  end)
end
