-- Makes a document fit plain Markdown, where pandoc would otherwise write HTML or drop the title.

function Image(image)
  local description = pandoc.utils.stringify(image.caption)
  return pandoc.Str(description == "" and "(image)" or "(image: " .. description .. ")")
end

local function contents(element)
  return element.content
end

Underline, SmallCaps, Span, Div, Figure = contents, contents, contents, contents, contents

local function flatten(cells)
  for place, blocks in ipairs(cells) do
    local line = pandoc.Plain(pandoc.utils.blocks_to_inlines(blocks, { pandoc.Space() }))
    cells[place] = { pandoc.walk_block(line, { LineBreak = function() return pandoc.Space() end }) }
  end
  return cells
end

-- Before pandoc 2.10 every table is a simple one.
local function unchanged(element)
  return element
end

function Table(element)
  local simple = (pandoc.utils.to_simple_table or unchanged)(element)
  simple.headers = flatten(simple.headers)
  local rows = simple.rows
  for place, row in ipairs(rows) do
    rows[place] = flatten(row)
  end
  simple.rows = rows
  return (pandoc.utils.from_simple_table or unchanged)(simple)
end

function Pandoc(document)
  for _, field in ipairs({ "abstract", "date", "author", "subtitle", "title" }) do
    local text = document.meta[field] and pandoc.utils.stringify(document.meta[field]) or ""
    if text ~= "" then
      local line = { pandoc.Str(text) }
      table.insert(document.blocks, 1, field == "title" and pandoc.Header(1, line) or pandoc.Para(line))
    end
  end
  return document
end
