local expect = require('support.expect')
local tools = require('support.tools')

local function section(title, path)
  local worker = { title = title .. ' worker', task = 'Shout in ' .. path, files = { path } }
  return { title = title, task = 'See to ' .. path, files = { path }, workers = { worker } }
end

local function script_plan(nvim, ...)
  local reply = { model = 'big' }
  for _, each in ipairs({ ... }) do
    table.insert(reply, { 'delegate', each })
  end
  nvim.model:script(reply)
end

local function script_work(nvim, task, path)
  nvim.model:script(
    { tools.write(path, 'LOUD\n'), tools.finish(), model = 'small', when = task },
    { text = 'All done.', model = 'big' }
  )
end

local function ask_for_approval(nvim, ...)
  nvim:set({ planApproval = 'always' })
  nvim:write('b.txt', 'b\n')
  nvim:open('a.txt', 'a\n')
  script_plan(nvim, section('First', 'a.txt'), ...)
  nvim:command('CascadeTeam shout')
  return nvim:await_question()
end

local function edit_plan(nvim)
  nvim:choose('Edit')
  expect.eventually(function()
    expect.contains(nvim:eval('bufname()'), 'cascade://text/')
  end)
end

local function ask_a_question(nvim)
  local question = { question = 'Which colour?\n1. Mine', options = { 'Red', 'Deep\nblue 🌊' } }
  nvim.model:script({ { 'ask_user', question } }, { text = 'Painted.' })
  nvim:command('Cascade paint the shed')
  return nvim:await_question()
end

return function(test)
  test('a plan is shown before any worker starts, and a yes carries it out', function(nvim)
    local question = ask_for_approval(nvim)
    expect.contains(question, '1 manager · 1 worker · roughly $')
    expect.contains(question, '\n    1. First\n')
    expect.equal(#nvim.model.prompts, 1)
    script_work(nvim, 'Shout in a.txt', 'a.txt')
    nvim:choose('Approve')
    nvim:await_status('Cascade: 1 hunk')
    nvim:await_panel('\nPlan\n1 manager · 1 worker')
    nvim:await_panel('Carry out this plan? · approved')
  end)

  test('a refused plan starts nothing', function(nvim)
    ask_for_approval(nvim)
    nvim:type('q')
    nvim:await_panel('\ncancelled · ')
    expect.contains(nvim:panel(), 'not approved')
    expect.equal(#nvim.model.prompts, 1)
  end)

  test('a steered plan is made again, and no words are no refusal', function(nvim)
    ask_for_approval(nvim)
    nvim:choose('Steer')
    nvim:input(nil)
    script_plan(nvim, section('Second', 'b.txt'))
    nvim:choose('Steer')
    nvim:input('the other file')
    expect.contains(nvim:await_question(), '1. Second')
    expect.contains(nvim.model:last_prompt(), 'the other file')
  end)

  test('an edited plan is the one that is carried out', function(nvim)
    ask_for_approval(nvim, section('Second', 'b.txt'))
    edit_plan(nvim)
    script_work(nvim, 'Bellow in b.txt', 'b.txt')
    nvim:type(':1,/^# Second/-1delete<CR>:%s/Shout/Bellow/<CR>:wq<CR>')
    nvim:await_status('Cascade: 1 hunk')
    nvim:await_panel('b.txt · +1 -1')
    expect.lacks(nvim:panel(), 'T2 First')
    expect.equal(nvim:eval('bufname()'), 'a.txt')
  end)

  test('a plan that is written back as it was has not changed', function(nvim)
    local awkward = section('Second, 🌊', 'b.txt')
    awkward.task = 'Two\r\n\n# lines\nfile: no\n    indented'
    awkward.after, awkward.deny = { 'First' }, { 'Bash(npm *)', 'Bash(rm a, b)' }
    ask_for_approval(nvim, awkward)
    edit_plan(nvim)
    nvim.model:script({ tools.finish(), model = 'small' })
    script_work(nvim, 'Shout in b.txt', 'b.txt')
    nvim:type(':w<CR>')
    nvim:await_panel('All done.')
    expect.lacks(nvim.model:last_prompt(), 'The user changed the plan')
  end)

  test('a mistake in an edit is named, and loses neither the text nor the question', function(nvim)
    ask_for_approval(nvim)
    edit_plan(nvim)
    nvim:type('ofiel: b.txt<Esc>:wq<CR>')
    nvim:await_message('Line 2 of the plan: Expected')
    edit_plan(nvim)
    expect.equal(nvim:lines()[2], 'fiel: b.txt')
    nvim:type(':2,3delete<CR>:w<CR>')
    nvim:await_message('Line 1 of the plan: A section or worker needs a title and a task')
    nvim:type(':%delete<CR>:w<CR>')
    nvim:await_message('The plan is empty')
    nvim:type(':q!<CR>')
    nvim:await_question()
    expect.equal(#nvim.model.prompts, 1)
  end)

  test('the edit of a plan goes when its run is stopped', function(nvim)
    ask_for_approval(nvim)
    edit_plan(nvim)
    nvim:command('CascadeStop')
    nvim:await_status('')
    expect.equal(nvim:eval('[bufname(), winnr("$")]'), { 'a.txt', 2 })
  end)

  test('/plan shows a plan once, /replan another, and continuing carries it out', function(nvim)
    nvim:set({ routing = { rules = { { phrases = { 'shout' }, verdict = 'team' } } } })
    nvim:write('b.txt', 'b\n')
    nvim:open('a.txt', 'a\n')
    script_plan(nvim, section('First', 'a.txt'))
    nvim:run(':Cascade /plan shout<CR>')
    expect.equal(#vim.split(nvim:panel(), '1. First', { plain = true }), 2)
    expect.contains(nvim:panel(), '`/continue` then carries the plan out')
    script_plan(nvim, section('Second', 'b.txt'))
    nvim:run(':Cascade /replan the other file<CR>')
    expect.contains(nvim:panel(), '1. Second')
    script_work(nvim, 'Shout in b.txt', 'b.txt')
    nvim:run(':CascadeContinue<CR>')
    nvim:await_panel('b.txt · +1 -1')
  end)

  test("an agent's question is answered with a choice", function(nvim)
    expect.contains(ask_a_question(nvim), '    1. Mine\n\n1. Red\n2. Deep blue 🌊\n')
    nvim:choose('Deep')
    nvim:await_panel('Painted.')
    expect.contains(nvim.model:last_prompt(), 'The user answers: Deep\nblue 🌊')
    expect.contains(nvim:panel(), ' · answered')
  end)

  test("an agent's question is answered in the user's words", function(nvim)
    ask_a_question(nvim)
    nvim:choose('Answer')
    nvim:input(' ')
    nvim:choose('Answer')
    nvim:input('mauve')
    nvim:await_panel('Painted.')
    expect.contains(nvim.model:last_prompt(), 'The user answers: mauve')
  end)

  test("an agent's question can be left to it", function(nvim)
    ask_a_question(nvim)
    nvim:choose('Let the agent')
    nvim:await_panel('Painted.')
    expect.contains(nvim.model:last_prompt(), 'Decide yourself')
    expect.contains(nvim:panel(), ' · left to the agent')
  end)
end
