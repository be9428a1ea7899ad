local expect = require('support.expect')
local tools = require('support.tools')

-- Starts two workers, which get these replies.
local function start_team(nvim, first, second)
  nvim:write('b.txt', 'b\n')
  nvim:open('a.txt', 'one\n\n\n\ntwo\n')
  local workers = {}
  for title, replies in vim.spairs({ First = first, Second = second }) do
    local task = 'Do the job of ' .. title
    table.insert(workers, { title = title, task = task, files = { 'a.txt' } })
    for _, reply in ipairs(replies) do
      nvim.model:script(vim.tbl_extend('keep', reply, { model = 'small', when = task }))
    end
  end
  local section = { title = 'Shouting', task = 'Both', files = {}, workers = workers }
  nvim.model:script({ { 'delegate', section }, model = 'big' }, { text = 'Done.', model = 'big' })
  nvim:command('CascadeTeam shout')
end

local function start_held_team(nvim)
  local function replies(word)
    return {
      { tools.read('b.txt'), hold = true },
      { tools.edit('a.txt', word, word:upper()), tools.finish() },
    }
  end
  start_team(nvim, replies('one'), replies('two'))
  nvim.model:await_held(2)
  nvim:await_panel('T3 First · small · running\n  └ ● T3 Second · small · running')
end

local function prompts_with(nvim, part)
  return vim.tbl_filter(function(prompt)
    return prompt:find(part, 1, true) ~= nil
  end, nvim.model.prompts)
end

local function shown_in_buffer(nvim)
  return vim.inspect(nvim:lua('return vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, ...)', {
    details = true,
  }))
end

return function(test)
  test('small talk is named as such, and /why explains it', function(nvim)
    nvim:run(':Cascade hi<CR>', { text = 'Hello.' })
    expect.contains(nvim:panel(), '❯ hi\n  chat\n')
    nvim:slash('/why', 'Taken as **chat**')
  end)

  test('an escalation is shown with its cause, and the hunk names who ended it', function(nvim)
    nvim:set({ checks = { '! grep wrong a.txt' } })
    nvim:open('a.txt', 'one\n')
    nvim:run(
      ':Cascade change the word<CR>',
      { tools.edit('a.txt', 'one', 'wrong'), tools.finish(), model = 'small' },
      { tools.edit('a.txt', 'wrong', 'wrong again'), tools.finish(), model = 'small' },
      { tools.edit('a.txt', 'wrong again', 'right'), tools.finish(), model = 'mid' }
    )
    expect.contains(nvim:panel(), '\n↑ T3 → T2 · ')
    expect.contains(nvim:panel(), '✗ T3 small · failed\n✓ T2 mid · done')
    nvim:await_status('Cascade: 1 hunk, checks passed')
    expect.contains(shown_in_buffer(nvim), '│ T2 Work · mid · To make a check pass')
  end)

  test('a hand-over to a team is shown with its reason', function(nvim)
    nvim:run(
      ':Cascade change it<CR>',
      { { 'hand_over', { reason = 'too many parts' } } },
      { text = 'Nothing to do.', model = 'big' }
    )
    expect.contains(nvim:panel(), '↑ team · T2 found the job too large for one agent: too many')
  end)

  test('the last result offers a stronger retry', function(nvim)
    nvim:command('CascadeRetry')
    nvim:await_message('There is no session yet')
    nvim:open('a.txt', 'one\n')
    nvim:propose(1, { tools.edit('a.txt', 'one', 'One'), model = 'mid' })
    nvim:await_panel(':CascadeRetry retries stronger, on T1.')
    nvim:run('<C-w>lR<C-w>h', { tools.edit('a.txt', 'One', 'ONE'), tools.finish(), model = 'big' })
    expect.contains(nvim:panel(), '❯ Retry stronger')
    nvim:await_status('Cascade: 1 hunk')
    expect.equal(#vim.split(nvim:panel(), ':CascadeRetry'), 2)
    nvim:await_drawn({ '1-', '1 ONE', '1 └ +1 -1' })
    expect.contains(shown_in_buffer(nvim), '│ T1 Work · big · change it')
    nvim:run(':Cascade /stronger<CR>', { text = 'It is right.', model = 'big' })
  end)

  test('messages, drift and the author of each hunk are shown', function(nvim)
    local claim = { 'peer', { action = 'claim', path = 'a.txt' } }
    start_team(
      nvim,
      { { claim }, { tools.edit('a.txt', 'one', 'ONE'), tools.finish() } },
      { { tools.edit('a.txt', 'two', 'TWO'), tools.finish() } }
    )
    nvim:await_status('Cascade: 2 hunks')
    nvim:await_panel('\n⇄ First ')
    nvim:await_panel('! drift · a.txt was changed by First, Second')
    expect.contains(shown_in_buffer(nvim), '│ T3 First · small · Do the job of First')
    nvim:type('G:CascadeWho<CR>')
    expect.equal(
      nvim:eval('getbufline(winbufnr(b:lsp_floating_preview), 1, "$")'),
      { 'T3 Second · small', '', 'Do the job of Second' }
    )
    nvim:slash('/comms', '- `First ')
  end)

  test('the agent under the cursor is steered alone, and keeps the cursor', function(nvim)
    start_held_team(nvim)
    nvim:type('<C-w>l?T3 Second · small<CR>s')
    nvim:input('mind the walrus')
    nvim:await_panel('❯ to Second: mind the walrus')
    expect.contains(nvim:eval('getline(".")'), 'T3 Second · small')
    nvim.model:release()
    nvim.model:release()
    nvim:await_panel('\ndone · ')
    local heard = prompts_with(nvim, 'mind the walrus')
    expect.contains(heard[1], 'Do the job of Second')
    expect.equal(#heard, 1)
    expect.contains(nvim:eval('getline(".")'), 'T3 Second · small · done')
  end)

  test('the agent under the cursor is stopped alone', function(nvim)
    start_held_team(nvim)
    nvim:type('<C-w>l?T3 First · small<CR>x')
    nvim:await_panel('T3 First · small · cancelled\n  └ ● T3 Second · small · running')
    nvim:type('x')
    nvim:await_message('That agent has ended')
    nvim.model:script({ text = 'One was stopped.', model = 'mid' })
    nvim.model:release()
    nvim.model:release()
    nvim:await_status('Cascade: 1 hunk')
  end)

  test('away from the tree, the agent is picked', function(nvim)
    nvim:command('CascadeStopAgent')
    nvim:await_message('Nothing is running')
    start_held_team(nvim)
    nvim:command('CascadeSteerAgent mind the walrus')
    expect.equal(
      nvim:lua('return require("seen").choices'),
      { 'T1 Plan', 'T2 Shouting', 'T3 First', 'T3 Second' }
    )
    nvim:lua('require("seen").pick(3)')
    nvim:await_panel('❯ to First: mind the walrus')
    nvim:command('CascadeStopAgent')
    nvim:lua('require("seen").pick(2)')
    nvim:await_panel(table.concat({
      '└ – T2 Shouting · mid · cancelled',
      '  ├ – T3 First · small · cancelled',
      '  └ – T3 Second · small · cancelled',
    }, '\n'))
    nvim:await_panel('\ndone · ')
  end)
end
