local expect = require('support.expect')
local tools = require('support.tools')

return function(test)
  test('streams while the user types, and takes neither cursor nor mode', function(nvim)
    nvim:open('a.txt', 'one\n')
    nvim.model:script({
      tools.edit('a.txt', 'one', 'ONE'),
      tools.finish('Shouted.'),
      text = 'Working on it',
      hold = true,
    })
    nvim:type(':Cascade shout<CR>otwo')
    nvim:await_panel('Working on it')
    nvim:await_panel('mid · running')
    nvim.model:release()
    nvim:await_panel('1 call · 0% cached · 1200 tokens in, 30 out · $0.0015')
    nvim:await_panel('a.txt · +1 -1')
    expect.contains(nvim:panel(), '✓ file_edit a.txt')
    expect.contains(nvim:panel(), 'Shouted.')
    expect.equal(nvim:eval('[bufname(), mode(), getline(".")]'), { 'a.txt', 'i', 'two' })
  end)

  test('shows a streamed answer once, as plain text', function(nvim)
    local answer = '%{execute("quit")} \27[31m <Cmd>quit<CR>\nvim: set tabstop=3:'
    nvim:run(':CascadeAsk hello<CR>', { text = answer })
    nvim:type('<C-w>l:doautocmd BufRead<CR>')
    expect.equal(#vim.split(nvim:panel(), answer, { plain = true }), 2)
    expect.equal(nvim:eval('[&tabstop, &modifiable]'), { 8, 0 })
  end)

  test('shows the live tree of a team', function(nvim)
    nvim:write('a.txt', 'a\n')
    nvim:write('b.txt', 'b\n')
    local workers = {}
    for title, path in vim.spairs({ First = 'a.txt', Second = 'b.txt' }) do
      local task, write = 'Shout in ' .. path, tools.write(path, title .. '!\n')
      table.insert(workers, { title = title, task = task, files = { path } })
      nvim.model:script({ write, tools.finish(), model = 'small', when = task, hold = true })
    end
    local section = { title = 'Shouting', task = 'Both', files = {}, workers = workers }
    nvim.model:script({ { 'delegate', section }, model = 'big' }, { text = 'Done.', model = 'big' })
    nvim:command('CascadeTeam shout')
    nvim.model:await_held(2)
    nvim:await_panel(
      '\n  ├ ● T3 First · small · running\n  └ ● T3 Second · small · running'
    )
    nvim.model:release()
    nvim.model:release()
    nvim:await_panel(table.concat({
      '✓ T1 big · done',
      '└ ✓ T2 Shouting · mid · done',
      '  ├ ✓ T3 First · small · done',
      '  └ ✓ T3 Second · small · done',
    }, '\n'))
    nvim:await_status('Cascade: 2 hunks')
    nvim:accept_all()
    expect.equal({ nvim:lines('a.txt'), nvim:lines('b.txt') }, { { 'First!' }, { 'Second!' } })
  end)

  test('follows the output until the user moves up', function(nvim)
    nvim.model:script({ text = ('line\n'):rep(100), hold = true })
    nvim:command('Cascade talk')
    nvim:await_panel(('line\n'):rep(100))
    expect.equal(nvim:eval('line(".", win_getid(2)) == line("$", win_getid(2))'), 1)
    nvim:type('<C-w>l5G')
    nvim.model:release()
    nvim:await_panel('\ndone')
    expect.equal(nvim:eval('line(".")'), 5)
  end)

  test('has keys for a follow-up on the file, and for closing', function(nvim)
    nvim:open('a.txt', 'the file\n')
    nvim:command('CascadePanel')
    nvim:run('<C-w>li:lua require("seen").answer_input("explain")<CR>', { text = 'Text.' })
    expect.contains(nvim.model:last_prompt(), 'the file')
    nvim:type('q')
    expect.equal(nvim:eval('winnr("$")'), 1)
    nvim:command('bwipeout cascade://panel | CascadePanel')
    expect.contains(nvim:panel(), 'Text.')
  end)

  test('goes when the last other window is quit', function(nvim)
    nvim:command('tabnew | CascadePanel | quit')
    expect.equal(nvim:eval('tabpagenr("$")'), 1)
  end)

  test('stays closed, and the end of the run is announced', function(nvim)
    nvim.model:script({ text = 'Working', hold = true })
    nvim:command('Cascade work')
    nvim:await_panel('Working')
    nvim:command('CascadePanel')
    nvim.model:release()
    nvim:await_message('The run is done')
    expect.equal(nvim:eval('winnr("$")'), 1)
  end)
end
