local expect = require('support.expect')
local tools = require('support.tools')

local function health(nvim)
  nvim:command('checkhealth cascade')
  return table.concat(nvim:lines(), '\n')
end

return function(test)
  test('nothing is loaded until it is used', function(nvim)
    nvim:open('a.txt', 'a\n')
    nvim:await_status('')
    local loaded = nvim:lua([[
      return vim.tbl_filter(function(name)
        return name:find('^cascade') or name:find('^vim%.lsp')
      end, vim.tbl_keys(package.loaded))
    ]])
    expect.equal(loaded, { 'cascade' })
  end)

  test('every command and mapping has help', function(nvim)
    local help = table.concat(vim.fn.readfile(nvim.repository .. '/editors/neovim/doc/cascade.txt'))
    local names = nvim:lua([[
      local names = vim.tbl_map(function(name)
        return ':' .. name
      end, vim.fn.getcompletion('Cascade', 'command'))
      return vim.list_extend(names, vim.fn.getcompletion('nmap <Plug>(cascade', 'cmdline'))
    ]])
    expect.contains(table.concat(names), '<Plug>(cascade-prompt)')
    for _, name in ipairs(names) do
      expect.contains(help, '*' .. name .. '*')
    end
  end)

  test("the user's LSP set-up is not triggered", function(nvim)
    nvim:command('autocmd LspAttach * let g:attached = 1')
    nvim:open('a.txt', 'one\n')
    nvim:propose(1, { tools.edit('a.txt', 'one', 'ONE') })
    expect.equal(nvim:eval('exists("g:attached")'), 0)
    expect.equal(
      nvim:lua('return { vim.lsp.get_clients({ bufnr = 0 }), vim.diagnostic.get() }'),
      { {}, {} }
    )
  end)

  test('settings are laid over the config file', function(nvim)
    nvim:command('let g:cascade.settings = #{ models: #{ t1: "mine", t2: "mine", t3: "mine" } }')
    nvim:run(':Cascade hello<CR>', { text = 'Hello.', model = 'mine' })
    expect.contains(health(nvim), 'The latest run used mine')
  end)

  test('a missing binary names the fix, and works once fixed', function(nvim)
    nvim:command('let g:binary = g:cascade.cmd[0] | let g:cascade.cmd[0] = "./no-cascade"')
    nvim:command('Cascade hello')
    nvim:await_message('Put the cascade binary on $PATH, or set vim.g.cascade.cmd')
    expect.contains(health(nvim), 'Cannot run ./no-cascade')
    nvim:command('enew | let g:cascade.cmd[0] = g:binary')
    nvim:run(':Cascade hello<CR>', { text = 'Hello.' })
  end)

  test('wrong options are named', function(nvim)
    nvim:command('let g:cascade = #{ cmd: "cascade" } | Cascade hello')
    nvim:await_message('vim.g.cascade.cmd must be a list')
    nvim:command('let g:cascade = #{ setings: {} } | Cascade hello')
    nvim:await_message('vim.g.cascade.setings is unknown')
  end)

  test('a server that exits at once is reported', function(nvim)
    nvim:command('let g:cascade.cmd[1] = "--version" | Cascade hello')
    nvim:await_message('The server stopped')
  end)

  test('with no provider, the panel says how to add one', function(nvim)
    nvim:configure(vim.empty_dict())
    nvim:command('Cascade hello')
    nvim:await_status('Cascade: failed')
    nvim:await_panel('ollama pull')
    expect.contains(health(nvim), 'The latest run failed')
  end)

  test('a crash fails the run, and the next use carries on with its hunks', function(nvim)
    nvim:open('a.txt', 'one\ntwo\n')
    nvim:propose(1, { tools.edit('a.txt', 'two', 'TWO') })
    nvim.model:script({ text = 'Working', hold = true })
    nvim:command('Cascade more')
    nvim:await_panel('Working')
    nvim:crash_server()
    nvim:await_panel('The server stopped')
    nvim:type('Ozero<Esc>:CascadeAccept all<CR>')
    nvim:await_lines({ 'zero', 'one', 'TWO' })
    nvim:run(':Cascade again<CR>', { text = 'Back.' })
    expect.contains(nvim.model:last_prompt(), 'change it')
  end)

  test('the health check finds the binary', function(nvim)
    expect.contains(health(nvim), 'OK cascade ')
  end)
end
