local expect = require('support.expect')
local tools = require('support.tools')

local RETRY_AT_ONCE = { retry = { maxRetries = 1, baseDelayMs = 1 } }

return function(test)
  test('a retry is one line, with its cause', function(nvim)
    nvim:set(RETRY_AT_ONCE)
    local failure = { status = '503 Service Unavailable', text = 'out\nto lunch' }
    nvim:run(':Cascade hello<CR>', failure, { text = 'Hello.' })
    expect.contains(nvim:panel():match('\n! retry 1 in [^\n]*'), 'to lunch')
  end)

  for name, case in pairs({
    ['differs'] = { cut = 'Café 🎉 is wrong', whole = 'Café 😀 is right' },
    ['differs from the start'] = { cut = 'wrong 🎉', whole = 'Right.' },
    ['is shorter'] = { cut = 'Café 🎉 is wrong', whole = 'Café 🎉' },
    ['goes further'] = { cut = 'Café 🎉', whole = 'Café 🎉 is right' },
  }) do
    test('a repeated reply that ' .. name .. ' takes the place of the cut one', function(nvim)
      nvim:set(RETRY_AT_ONCE)
      -- With `finish`, the text is not the answer, so only the stream can put it in the panel.
      local repeated = { tools.finish(), text = case.whole }
      nvim:run(':Cascade work<CR>', { text = case.cut, cut = true }, repeated)
      expect.equal(#vim.split(nvim:panel(), '\n' .. case.whole .. '\n', { plain = true }), 2)
      expect.lacks(nvim:panel(), 'wrong')
    end)
  end

  test('a failover is one line, and the agent shows its new model', function(nvim)
    nvim:set({ fallbacks = { t2 = { 'small' } } })
    nvim:run(
      ':Cascade work<CR>',
      { status = '503 Service Unavailable', text = 'out to lunch', model = 'mid' },
      { text = 'Hello.', model = 'small' }
    )
    expect.contains(nvim:panel():match('\n! T2 %S+:mid → %S+:small · [^\n]*'), 'out to lunch')
    expect.contains(nvim:panel(), '\n✓ T2 small · done')
    expect.lacks(nvim:panel(), 'T2 mid · ')
  end)

  test('a history that is condensed to fit is noted', function(nvim)
    nvim:run(':Cascade talk<CR>', { text = ('Many words. '):rep(2000) })
    nvim:run(':Cascade more<CR>', { text = 'More.' })
    local overflow = { status = '400 Bad Request', text = 'maximum context length exceeded' }
    nvim:run(':Cascade again<CR>', overflow, { text = 'A digest.' }, { text = 'Again.' })
    expect.contains(nvim:panel(), '\n– history condensed from ')
  end)
end
