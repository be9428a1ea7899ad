local expect = require('support.expect')
local tools = require('support.tools')

return function(test)
  test('an unopened file is edited in a hidden, unsaved buffer', function(nvim)
    nvim:write('b.txt', 'bee\n')
    nvim:open('a.txt', 'a\n')
    nvim:propose(1, { tools.edit('b.txt', 'bee', 'BEE') }, 'change b.txt')
    nvim:accept_all()
    expect.equal({ nvim:lines('b.txt'), nvim:disk('b.txt') }, { { 'BEE' }, 'bee\n' })
    expect.equal(nvim:eval('[bufname(), buflisted("b.txt")]'), { 'a.txt', 1 })
  end)

  test('a new file is previewed, accepted and saved', function(nvim)
    nvim:propose(1, { tools.write('new/b.txt', 'one\ntwo\n') })
    nvim:command('CascadeNext')
    nvim:await_drawn({ '1 one', '1 two', '1 └ new file, 2 lines' })
    expect.equal(nvim:disk('new/b.txt'), nil)
    nvim:command('CascadeAccept')
    nvim:await_message('Accepted 1 hunk.')
    expect.equal({ nvim:lines(), nvim:disk('new/b.txt') }, { { 'one', 'two' }, '' })
    nvim:command('write')
    expect.equal(nvim:disk('new/b.txt'), 'one\ntwo\n')
  end)

  test('a buffer that was never saved is filled', function(nvim)
    nvim:open('new.txt')
    nvim:propose(1, { tools.write('new.txt', 'one\n') })
    nvim:accept_all()
    expect.equal(nvim:lines(), { 'one' })
  end)

  test('a deleted file leaves its window open, and comes back with undo', function(nvim)
    nvim:open('a.txt', 'one\n')
    nvim:propose(1, { tools.delete('a.txt') })
    expect.equal(nvim:drawn(), { '1-', '0 └ delete this file' })
    nvim:accept_all()
    expect.equal(nvim:disk('a.txt'), nil)
    expect.equal(nvim:eval('[bufname(), winnr("$")]'), { '', 2 })
    nvim:command('CascadeUndo run')
    nvim:await_lines({ 'one' }, 'a.txt')
  end)

  test('a renamed file keeps its window and its unsaved text, unsaved', function(nvim)
    nvim:open('a.txt', 'one\n')
    nvim:type('otwo<Esc>')
    nvim:propose(1, { tools.move('a.txt', 'sub/b.txt') })
    nvim:accept_all()
    expect.equal(nvim:eval('[expand("%:."), line("."), &modified]'), { 'sub/b.txt', 2, 1 })
    expect.equal({ nvim:disk('sub/b.txt'), nvim:disk('a.txt') }, { 'one\n' })
    nvim:command('write')
    expect.equal(nvim:disk('sub/b.txt'), 'one\ntwo\n')
  end)

  test('every kind of hunk is listed, accepted together and rolled back', function(nvim)
    nvim:write('gone.txt', 'gone\n')
    nvim:write('old.txt', 'one\ntwo\n')
    nvim:write('run.py', 'pass\n')
    nvim:propose(5, {
      tools.delete('gone.txt'),
      tools.write('new.txt', 'new\n'),
      tools.edit('old.txt', 'two', 'TWO'),
      tools.move('old.txt', 'moved.txt'),
      tools.write('run.py', 'pass\n', true),
    }, 'change gone.txt old.txt run.py')
    nvim:command('CascadeList')
    expect.equal(nvim:quickfix(), {
      'gone.txt:1 delete this file',
      'new.txt:1 new file, 1 line',
      'old.txt:1 rename to moved.txt',
      'old.txt:2 +1 -1  TWO',
      'run.py:1 make executable',
    })
    nvim:accept_all()
    nvim:command('wall')
    expect.equal(vim.fn.readdir(nvim:path('')), { 'moved.txt', 'new.txt', 'run.py' })
    expect.equal({ nvim:disk('moved.txt'), nvim:disk('new.txt') }, { 'one\nTWO\n', 'new\n' })
    expect.equal(vim.fn.executable(nvim:path('run.py')), 1)

    nvim:command('CascadeRollback')
    nvim:await_message('Took back 5 hunks.')
    nvim:command('wall')
    expect.equal(vim.fn.readdir(nvim:path('')), { 'gone.txt', 'old.txt', 'run.py' })
    expect.equal({ nvim:disk('gone.txt'), nvim:disk('old.txt') }, { 'gone\n', 'one\ntwo\n' })
    expect.equal(vim.fn.executable(nvim:path('run.py')), 0)
  end)

  for _, name in ipairs({
    'a b/[id] (1).txt',
    '100%25 #1?.txt',
    '$HOME+{x}.txt',
    '日本語 😀.txt',
  }) do
    test('a file may be called ' .. name, function(nvim)
      nvim:open(name, 'saved\n')
      nvim:type('ccunsaved<Esc>')
      nvim:propose(1, { tools.edit(name, 'unsaved', 'edited') })
      nvim:await_drawn({ '1-', '1 edited', '1 └ +1 -1' })
      nvim:accept_all()
      expect.equal(nvim:lines(), { 'edited' })
    end)
  end

  test('a file is edited through a link to it', function(nvim)
    nvim:write('real.txt', 'saved\n')
    assert(vim.uv.fs_symlink('real.txt', nvim:path('link.txt')))
    nvim:open('link.txt')
    nvim:type('ccunsaved<Esc>')
    nvim:propose(1, { tools.edit('link.txt', 'unsaved', 'edited') })
    nvim:accept_all()
    expect.equal(nvim:lines(), { 'edited' })
  end)

  test('a buffer is followed to its new name', function(nvim)
    nvim:open('a.txt', 'one\n')
    nvim:run(':Cascade hello<CR>', { text = 'Hello.' })
    nvim:type(':saveas b.txt<CR>ccunsaved<Esc>')
    nvim:propose(1, { tools.edit('b.txt', 'unsaved', 'edited') })
    nvim:accept_all()
    expect.equal(nvim:lines(), { 'edited' })
  end)

  test("a buffer that is not 'modifiable' is left alone", function(nvim)
    nvim:open('a.txt', 'one\n')
    nvim:propose(1, { tools.edit('a.txt', 'one', 'ONE') })
    nvim:command('setlocal nomodifiable | CascadeAccept')
    nvim:await_message("a.txt is not 'modifiable'")
    nvim:await_status('Cascade: 1 hunk')
  end)
end
