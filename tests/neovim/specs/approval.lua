local expect = require('support.expect')
local tools = require('support.tools')

local function edit_linter_config(nvim, keys)
  nvim:open('ruff.toml', 'line-length = 80\n')
  nvim.model:script({ tools.edit('ruff.toml', '80', '200') }, { text = 'That is all.' })
  nvim:type(':Cascade relax the limit<CR>' .. (keys or ''))
  nvim:await_status('Cascade: waiting for you')
end

local function choose(nvim, label)
  expect.eventually(function()
    expect.contains(nvim:lua('return require("seen").pickers[1].prompt'), 'ruff.toml')
  end)
  nvim:lua('require("seen").pickers[1].choose(...)', label)
  nvim:await_panel('That is all.')
end

return function(test)
  test('a yes lets the edit through', function(nvim)
    edit_linter_config(nvim)
    choose(nvim, 'Allow once')
    nvim:await_status('Cascade: 1 hunk')
  end)

  test('a dismissed question is a no', function(nvim)
    edit_linter_config(nvim)
    choose(nvim, nil)
    nvim:await_panel('✗ file_edit ruff.toml')
    nvim:await_status('')
  end)

  test('a question waits until the user stops typing', function(nvim)
    edit_linter_config(nvim, 'o')
    nvim:await_panel('\n? ')
    nvim:type('# 2<CR>')
    expect.equal(nvim:lua('return #require("seen").pickers'), 0)
    nvim:type('<Esc>')
    choose(nvim, 'Allow for this session')
    nvim:await_status('Cascade: 1 hunk')
  end)
end
