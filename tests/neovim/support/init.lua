-- The init.lua of the Neovim under test. It records what a user would be told or asked.
local seen = { messages = {} }
package.loaded.seen = seen

vim.opt.runtimepath:prepend(vim.env.CASCADE_PLUGIN)
vim.o.columns, vim.o.lines = 160, 50
vim.g.cascade = { cmd = { vim.env.CASCADE_BIN, 'lsp' } }

function vim.notify(message, level)
  table.insert(seen.messages, { text = message, is_error = level == vim.log.levels.ERROR })
end

function vim.ui.input(_, on_confirm)
  seen.answer_input = on_confirm
end

function vim.ui.select(items, opts, on_choice)
  seen.choices = vim.tbl_map(opts.format_item, items)
  function seen.pick(index)
    on_choice(items[index], index)
  end
end
