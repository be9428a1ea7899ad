local expect = require('support.expect')
local tools = require('support.tools')

local function edit_linter_config(nvim, keys)
  nvim:open('ruff.toml', 'line-length = 80\n')
  nvim.model:script({ tools.edit('ruff.toml', '80', '200') }, { text = 'That is all.' })
  nvim:type(':Cascade relax the limit<CR>' .. (keys or ''))
  nvim:await_status('Cascade: waiting for you')
end

local function ask_to_run(nvim, command)
  nvim.model:script({ tools.shell(command) }, { text = 'That is all.' })
  nvim:command('Cascade run it')
  return nvim:await_question()
end

local function await_no_question(nvim)
  expect.eventually(function()
    expect.equal(nvim:eval('bufexists("cascade://question")'), 0)
  end)
end

-- Prompts in a repository whose own config asks for the model "theirs".
local function prompt_with_workspace_config(nvim)
  nvim:write('.cascade/config.json', '{ "models": { "t1": "theirs", "t2": "theirs" } }\n')
  nvim.model:script({ text = 'Trusted.', model = 'theirs' }, { text = 'Not trusted.' })
  nvim:command('Cascade work')
end

return function(test)
  test("a workspace's config is shown, and trusted for good only as it stands", function(nvim)
    prompt_with_workspace_config(nvim)
    local question = nvim:await_question()
    expect.contains(question, 'Trust ' .. nvim:path('.cascade/config.json'))
    expect.contains(question, '"t2": "theirs"')
    expect.equal(nvim.model.prompts, {})
    nvim:choose('Always')
    nvim:await_panel('Trusted.')

    nvim:quit()
    nvim:run(':Cascade work<CR>', { text = 'Trusted.', model = 'theirs' })
    nvim:write('.cascade/config.json', '{ "models": { "t2": "another" } }\n')
    nvim:command('Cascade work')
    expect.contains(nvim:await_question(), '"t2": "another"')
  end)

  test("a workspace's config that is denied is left out, and not asked about again", function(nvim)
    prompt_with_workspace_config(nvim)
    nvim:await_question()
    nvim:type('q')
    nvim:await_panel('Not trusted.')
    nvim:await_panel('\ndone · ')
    nvim:run(':Cascade again<CR>', { text = 'Still not.' })
    expect.lacks(nvim:panel(), 'Trusted.')
  end)

  test('a yes lets the edit through, and the cursor goes back', function(nvim)
    edit_linter_config(nvim)
    expect.contains(nvim:await_question(), 'ruff.toml')
    nvim:choose('Allow once')
    nvim:await_status('Cascade: 1 hunk')
    nvim:await_panel('allowed once')
    expect.equal(nvim:eval('bufname()'), 'ruff.toml')
  end)

  for _, keys in ipairs({ 'q', ':quit<CR>', '<CR>9<CR>q' }) do
    test(keys .. ' is a no', function(nvim)
      edit_linter_config(nvim)
      nvim:await_question()
      nvim:type(keys)
      nvim:await_panel('✗ file_edit ruff.toml')
      nvim:await_status('')
    end)
  end

  test('a question waits until the user stops typing', function(nvim)
    edit_linter_config(nvim, 'o')
    nvim:type('1<CR>')
    expect.equal(nvim:lines(), { 'line-length = 80', '1', '' })
    nvim:type('<Esc>u')
    nvim:await_question()
    nvim:type('/^1\\. <CR><CR>')
    nvim:await_status('Cascade: 1 hunk')
  end)

  test('the model is told why it was denied', function(nvim)
    ask_to_run(nvim, 'echo hello')
    nvim:choose('Deny, and tell')
    nvim:input('use the Makefile')
    nvim:await_panel('That is all.')
    expect.contains(nvim.model:last_prompt(), 'use the Makefile')
  end)

  for shape, command in pairs({
    ['many lines'] = ('true\n'):rep(120) .. 'echo the-$((1 + 1))nd',
    ['one long line'] = ('true && '):rep(1500) .. 'echo the-$((1 + 1))nd',
  }) do
    test('a command of ' .. shape .. ' is shown whole before it can be allowed', function(nvim)
      expect.contains(ask_to_run(nvim, command), command)
      local pages = 0
      while nvim:eval('line("w$") < line("$")') == 1 do
        nvim:type('1<CR>')
        pages = pages + 1
        expect.equal({ nvim:eval('bufname()'), pages < 20 }, { 'cascade://question', true })
      end
      assert(pages > 1, 'the command should not fit in the window')
      nvim:choose('Allow once')
      nvim:await_panel('│ the-2nd')
    end)
  end

  test('a question goes when its run is stopped', function(nvim)
    ask_to_run(nvim, 'echo hello')
    nvim:command('CascadeStop')
    await_no_question(nvim)
    nvim:await_status('')
  end)

  test('what is allowed for a session is asked again after :CascadeNew', function(nvim)
    ask_to_run(nvim, 'echo hello')
    nvim:choose('Allow for this session')
    nvim:await_panel('\ndone · ')
    nvim:run(':Cascade again<CR>', { tools.shell('echo hello') }, { text = 'Ran it.' })
    nvim:command('CascadeNew')
    expect.contains(ask_to_run(nvim, 'echo hello'), 'echo hello')
  end)
end
