local expect = require('support.expect')
local tools = require('support.tools')

local function propose_one(nvim)
  nvim:open('a.txt', 'one\ntwo\nthree\n')
  nvim:propose(1, { tools.edit('a.txt', 'two', 'TWO') })
end

-- Adds a line after the server has sent its edit, and before the plugin handles that.
local function accept_while_typing_in(nvim, name)
  local overtake = [[
    local name, method = ..., 'workspace/applyEdit'
    local handlers = vim.lsp.get_clients({ name = 'cascade' })[1].handlers
    local apply = handlers[method]
    handlers[method] = function(...)
      handlers[method] = apply
      vim.fn.appendbufline(name, 0, 'typed')
      return apply(...)
    end
  ]]
  nvim:lua(overtake, name)
  nvim:command('CascadeAccept all')
end

return function(test)
  test('typing during a run is kept', function(nvim)
    nvim:open('a.txt', 'one\ntwo\nthree\n')
    nvim.model:script({ tools.edit('a.txt', 'two', 'TWO'), tools.finish(), hold = true })
    nvim:command('Cascade shout')
    nvim.model:await_held()
    nvim:type('O😀 日本語<Esc>GA!')
    nvim.model:release()
    nvim:await_drawn({ '3-', '3 TWO', '3 └ +1 -1' })
    nvim:type('!<Esc>:CascadeAccept all<CR>')
    nvim:await_lines({ '😀 日本語', 'one', 'TWO', 'three!!' })
  end)

  test('a hunk follows typing on the lines next to it', function(nvim)
    propose_one(nvim)
    nvim:type('A above<CR>new<Esc>GIbelow <Esc>')
    expect.equal(nvim:drawn(), { '3-', '3 TWO', '3 └ +1 -1' })
    nvim:type('k:CascadeAccept<CR>')
    nvim:await_lines({ 'one above', 'new', 'TWO', 'below three' })
  end)

  test('typing on a hunk makes a conflict, which is never forced', function(nvim)
    propose_one(nvim)
    nvim:type('2GA mine<Esc>')
    nvim:await_drawn({ '2!', '2 TWO', '2 └ conflict: +1 -1' })
    nvim:await_status('Cascade: 1 hunk, 1 conflict')
    nvim:command('CascadeAccept')
    nvim:await_message('Skipped 1 conflict')
    expect.equal(nvim:lines(), { 'one', 'two mine', 'three' })
    nvim:type('u')
    nvim:await_drawn({ '2-', '2 TWO', '2 └ +1 -1' })
  end)

  test('a conflict is redone on the present text', function(nvim)
    propose_one(nvim)
    nvim:type('2GA mine<Esc>')
    nvim:run(':CascadeRedo<CR>', { tools.edit('a.txt', 'two mine', 'TWO MINE'), tools.finish() })
    nvim:await_drawn({ '2-', '2 TWO MINE', '2 └ +1 -1' })
    nvim:accept_all()
    expect.equal(nvim:lines(), { 'one', 'TWO MINE', 'three' })
  end)

  test('an edit that typing overtakes is refused in every file', function(nvim)
    nvim:write('b.txt', 'bee\n')
    nvim:open('a.txt', 'one\n')
    nvim:propose(
      2,
      { tools.edit('a.txt', 'one', 'ONE'), tools.edit('b.txt', 'bee', 'BEE') },
      'b.txt'
    )
    accept_while_typing_in(nvim, 'b.txt')
    nvim:await_message('b.txt changed while the edit was on its way')
    expect.equal({ nvim:lines(), nvim:lines('b.txt') }, { { 'one' }, { 'typed', 'bee' } })
    nvim:accept_all()
    expect.equal({ nvim:lines(), nvim:lines('b.txt') }, { { 'ONE' }, { 'typed', 'BEE' } })
  end)

  test('a deletion that typing overtakes is refused', function(nvim)
    nvim:open('a.txt', 'one\n')
    nvim:propose(1, { tools.delete('a.txt') })
    accept_while_typing_in(nvim, 'a.txt')
    nvim:await_message('Skipped 1 conflict')
    expect.equal({ nvim:lines(), nvim:disk('a.txt') }, { { 'typed', 'one' }, 'one\n' })
  end)

  test('hunks survive a reload, and a wiped buffer', function(nvim)
    propose_one(nvim)
    nvim:write('a.txt', 'zero\none\ntwo\nthree\n')
    nvim:command('edit!')
    nvim:await_drawn({ '3-', '3 TWO', '3 └ +1 -1' })
    nvim:command('new | bwipeout a.txt | edit a.txt')
    nvim:await_drawn({ '3-', '3 TWO', '3 └ +1 -1' })
  end)
end
