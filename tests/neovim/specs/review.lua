local expect = require('support.expect')
local tools = require('support.tools')

local ORIGINAL = { 'one', 'two', 'three', 'four', 'five' }

local function shout(word)
  return tools.edit('a.txt', word, word:upper())
end

local function propose_two(nvim)
  nvim:open('a.txt', 'one\ntwo\nthree\nfour\nfive\n')
  nvim:propose(2, { shout('two'), shout('four') })
end

local function propose_in_two_files(nvim)
  nvim:write('b.txt', 'bee\n')
  nvim:open('a.txt', 'one\ntwo\nthree\nfour\nfive\n')
  nvim:propose(3, { shout('two'), shout('four'), tools.edit('b.txt', 'bee', 'BEE') }, 'and b.txt')
end

return function(test)
  test('hunks are drawn, and neither the buffer nor the cursor changes', function(nvim)
    propose_two(nvim)
    expect.equal(nvim:drawn(), { '2-', '4-', '2 TWO', '2 └ +1 -1', '4 FOUR', '4 └ +1 -1' })
    expect.equal(nvim:eval('[&modified, line(".")]'), { 0, 1 })
  end)

  test('new lines get syntax colours, and their changed part stands out', function(nvim)
    nvim:open('a.lua', 'return "é"\n')
    nvim:propose(1, { tools.edit('a.lua', 'é', 'è') })
    local chunks = nvim:lua([[
      local marks = vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { type = 'virt_lines', details = true })
      return marks[1][4].virt_lines[1]
    ]])
    expect.equal(chunks[4], { 'è', { 'CascadeAddText', '@string.lua' } })
  end)

  test('one hunk is accepted and one rejected with a note', function(nvim)
    propose_two(nvim)
    nvim:command('CascadeAccept')
    nvim:await_message('No hunk is under the cursor')
    nvim:type('2G:CascadeAccept<CR>')
    nvim:await_drawn({ '4-', '4 FOUR', '4 └ +1 -1' })
    nvim:type('4G:CascadeReject hunk too loud<CR>')
    nvim:await_drawn({})
    expect.equal(nvim:lines(), { 'one', 'TWO', 'three', 'four', 'five' })
    expect.equal(nvim:disk('a.txt'), 'one\ntwo\nthree\nfour\nfive\n')
    nvim:run(':Cascade go on<CR>', { text = 'Fine.' })
    expect.contains(nvim.model:last_prompt(), 'too loud')
  end)

  test('a note is not taken for a scope', function(nvim)
    propose_two(nvim)
    nvim:command('CascadeReject too loud')
    nvim:await_message('Expected hunk, file or all')
    nvim:await_status('Cascade: 2 hunks')
  end)

  test('a file is accepted, and the rest rejected', function(nvim)
    propose_in_two_files(nvim)
    nvim:command('CascadeAccept file')
    nvim:await_status('Cascade: 1 hunk')
    nvim:command('CascadeReject all')
    nvim:await_status('')
    expect.equal(nvim:lines(), { 'one', 'TWO', 'three', 'FOUR', 'five' })
    expect.equal(nvim:eval('bufloaded("b.txt")'), 0)
  end)

  test('a file is rejected, and the rest accepted', function(nvim)
    propose_in_two_files(nvim)
    nvim:command('CascadeReject file')
    nvim:await_status('Cascade: 1 hunk')
    nvim:accept_all()
    expect.equal({ nvim:lines(), nvim:lines('b.txt') }, { ORIGINAL, { 'BEE' } })
  end)

  test('an accept is one undo step, apart from the typing around it', function(nvim)
    propose_two(nvim)
    nvim:type('A1')
    nvim:accept_all()
    nvim:type('2<Esc>u')
    expect.equal(nvim:lines(), { 'one1', 'TWO', 'three', 'FOUR', 'five' })
    nvim:type('u')
    expect.equal(nvim:lines(), { 'one1', 'two', 'three', 'four', 'five' })
  end)

  test('next and previous go through all files and around', function(nvim)
    propose_in_two_files(nvim)
    nvim:command('nmap ]h <Plug>(cascade-next)')
    nvim:command('nmap [h <Plug>(cascade-prev)')
    local visited = {}
    for _, keys in ipairs({ ']h', ']h', ']h', ']h', '[h', '[h', '<C-w>l[h' }) do
      nvim:type(keys)
      table.insert(visited, nvim:eval('expand("%:t:r") .. line(".")'))
    end
    expect.equal(visited, { 'a2', 'a4', 'b1', 'a2', 'b1', 'a4', 'a2' })
  end)

  test('an insertion is reached from the line above it', function(nvim)
    nvim:open('a.txt', 'one\ntwo\n')
    nvim:propose(2, { tools.write('a.txt', 'zero\none\ntwo\nthree\n') })
    expect.equal(nvim:drawn(), { '0 zero', '0 └ +1 -0', '2 three', '2 └ +1 -0' })
    expect.equal(nvim:eval('winsaveview().topfill'), 3)
    nvim:type(':CascadeNext<CR>:CascadeAccept<CR>')
    nvim:await_lines({ 'one', 'two', 'three' })
  end)

  test('the quickfix list reviews hunks and stays current', function(nvim)
    propose_in_two_files(nvim)
    nvim:command('CascadeList')
    expect.equal(
      nvim:quickfix(),
      { 'a.txt:2 +1 -1  TWO', 'a.txt:4 +1 -1  FOUR', 'b.txt:1 +1 -1  BEE' }
    )
    nvim:type('2G:CascadeAccept<CR>')
    nvim:await_status('Cascade: 2 hunks')
    expect.equal(nvim:quickfix(), { 'a.txt:2 +1 -1  TWO', 'b.txt:1 +1 -1  BEE' })
    nvim:type('2G<CR>')
    nvim:await_drawn({ '1-', '1 BEE', '1 └ +1 -1' })
  end)

  test("a hunk's text is edited before it is accepted", function(nvim)
    propose_two(nvim)
    nvim:type('2G:CascadeEdit<CR>A!<CR>more<Esc>:w<CR>')
    nvim:await_drawn({ '2-', '4-', '2 TWO!', '2 more', '2 └ +2 -1', '4 FOUR', '4 └ +1 -1' })
    nvim:accept_all()
    expect.equal(nvim:lines(), { 'one', 'TWO!', 'more', 'three', 'FOUR', 'five' })
  end)

  test('a hunk is undone, and typing is kept', function(nvim)
    propose_two(nvim)
    nvim:accept_all()
    nvim:type('ggOzero<Esc>5G:CascadeUndo<CR>')
    nvim:await_lines({ 'zero', 'one', 'TWO', 'three', 'four', 'five' })
  end)

  test('a run is undone, and the session rolled back', function(nvim)
    propose_two(nvim)
    nvim:accept_all()
    for _, word in ipairs({ 'one', 'five' }) do
      nvim:propose(1, { shout(word) })
      nvim:accept_all()
    end
    nvim:command('CascadeUndo run')
    nvim:await_message('Took back 1 hunk.')
    expect.equal(nvim:lines(), { 'ONE', 'TWO', 'three', 'FOUR', 'five' })
    nvim:type('Gosix<Esc>:CascadeRollback<CR>')
    nvim:await_message('Took back 3 hunks.')
    expect.equal(nvim:lines(), { 'one', 'two', 'three', 'four', 'five', 'six' })
  end)

  test('hunks outlast their session', function(nvim)
    propose_two(nvim)
    nvim:command('CascadeNew')
    nvim:await_panel('To review')
    expect.eventually(function()
      expect.lacks(nvim:panel(), 'change it')
    end)
    nvim:propose(3, { shout('five') })
    nvim:command('CascadeAccept all')
    nvim:await_message('Accepted 3 hunks.')
    expect.equal(nvim:lines(), { 'one', 'TWO', 'three', 'FOUR', 'FIVE' })
  end)

  test('each command says so when it has nothing to act on', function(nvim)
    for _, name in ipairs({ 'Accept', 'Reject all', 'Next', 'Prev', 'List', 'Edit', 'Redo' }) do
      nvim:command('Cascade' .. name)
      nvim:await_message('No hunks wait for review')
    end
    nvim:command('CascadeUndo')
    nvim:await_message('No accepted hunk is under the cursor')
    nvim:command('CascadeUndo run')
    nvim:await_message('Nothing has been accepted')
    nvim:command('CascadeRollback')
    nvim:await_message('Nothing has been accepted')
  end)
end
