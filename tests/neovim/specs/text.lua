local expect = require('support.expect')
local tools = require('support.tools')

local BOM = '\239\187\191'

-- The bytes that the buffer would be saved as.
local function saved(nvim)
  nvim:command('setlocal nofixendofline | write! ../saved')
  return nvim:disk('../saved')
end

-- A proposal to delete the file quotes the server's copy of it.
local function assert_no_drift(nvim, context)
  nvim:propose(1, { tools.delete('a.txt') })
  local servers = nvim:lua('return require("cascade.proposals").open()[1].oldText')
  expect.equal({ servers, context }, { saved(nvim), context })
  nvim:command('CascadeReject all')
  nvim:await_status('')
end

local EDITS = {
  { 'CRLF', 'a\r\nb\r\n', 'b', 'b\nc', 'a\r\nb\r\nc\r\n' },
  { 'mixed endings', 'a\r\nb\nc\r\n', 'c', 'C', 'a\r\nb\nC\r\n' },
  { 'a BOM', BOM .. 'a\nb\n', 'a', 'A', BOM .. 'A\nb\n' },
  { 'Latin-1', 'caf\233\nb\n', 'b', 'thé', 'caf\233\nth\233\n' },
  {
    'emoji and CJK',
    '👩‍👩‍👧 a\n日本 b\n',
    'b',
    '語🎉',
    '👩‍👩‍👧 a\n日本 語🎉\n',
  },
  { 'no final newline', 'a\nb', 'b', 'b\nc', 'a\nb\nc' },
  { 'a last line removed', 'a\nb\n', 'b\n', '', 'a\n' },
  { 'all lines removed', 'a\nb\n', 'a\nb\n', '', '' },
  { 'a final newline added', 'a\nb', 'b', 'b\n', 'a\nb\n' },
}

local KEYS = vim.split(
  'ggdG dd Gdd u u <C-r> J x G gg j yyp yyP Go<Esc> O日本<Esc> A😀<CR>é<Esc> :%s/a/\\r/e<CR> :g/b/d<CR> :sort<CR>',
  ' '
)

return function(test)
  for _, case in ipairs(EDITS) do
    local name, before, old, new, after = unpack(case)
    test('an edit and its undo are exact with ' .. name, function(nvim)
      nvim:open('a.txt', before)
      nvim:propose(1, { tools.edit('a.txt', old, new) })
      nvim:accept_all()
      expect.equal(saved(nvim), after)
      nvim:command('CascadeUndo run')
      nvim:await_message('Took back 1 hunk.')
      expect.equal(saved(nvim), before)
    end)
  end

  for name, before in pairs({ CRLF = 'a\r\nb\r\n', ['a BOM'] = BOM .. 'a\nb\n' }) do
    test('an unopened file keeps ' .. name, function(nvim)
      nvim:write('a.txt', before)
      nvim:propose(1, { tools.edit('a.txt', 'a', 'A') }, 'change a.txt')
      nvim:accept_all()
      nvim:open('a.txt')
      expect.equal(saved(nvim), (before:gsub('a', 'A')))
    end)
  end

  test('an empty buffer is filled', function(nvim)
    nvim:open('a.txt', '')
    nvim:propose(1, { tools.write('a.txt', 'a\nb\n') })
    nvim:accept_all()
    expect.equal(saved(nvim), 'a\nb\n')
  end)

  test('an edit is refused where LSP and Neovim count lines differently', function(nvim)
    nvim:open('a.txt', 'a\rb\nc\nd\n')
    nvim:propose(1, { tools.edit('a.txt', 'c', 'C') })
    nvim:command('CascadeAccept all')
    nvim:await_message('carriage return')
    expect.equal(saved(nvim), 'a\rb\nc\nd\n')
  end)

  test("the server's text follows changes of format", function(nvim)
    nvim:open('a.txt', '\n')
    for _, keys in ipairs({
      '',
      'dd',
      'ia<CR>b<Esc>',
      ':set ff=dos<CR>',
      ':set noeol<CR>',
      'o<Esc>',
    }) do
      nvim:type(keys)
      assert_no_drift(nvim, keys)
    end
  end)

  for seed, content in ipairs({
    'a\nb\nc\nd\ne\n',
    'a\r\nb\r\nc\r\n',
    'a\nb\nc',
    '',
    'a\rb\nc\r\nd\n',
  }) do
    test("the server's text follows random typing in " .. vim.inspect(content), function(nvim)
      math.randomseed(seed)
      nvim:open('a.txt', content)
      local typed = ''
      for _ = 1, 12 do
        assert_no_drift(nvim, typed)
        for _ = 1, math.random(6) do
          local keys = KEYS[math.random(#KEYS)]
          typed = typed .. keys
          nvim:type(keys)
        end
      end
    end)
  end
end
