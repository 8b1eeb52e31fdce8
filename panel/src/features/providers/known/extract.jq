# Keeps the providers that have a preset and the fields that entry.rs reads, one model to a line.
def provider: "^(openai|text-completion-openai|azure|anthropic|gemini|vertex_ai-(language-|embedding-|anthropic_)models|mistral|groq|xai|deepseek)$";
def field: "^(mode|max_input_tokens|supports_(function_calling|vision|pdf_input|reasoning|adaptive_thinking)|((in|out)put_cost_per_token|cache_(read|creation)_input_token_cost)(_above_[0-9]+k_tokens)?)$";
[
  to_entries[]
  | select(.value.mode | IN("chat", "responses", "embedding", "completion"))
  | select((.value.litellm_provider // "" | test(provider)) or (.key | test("^(bedrock_mantle/|[a-z]+\\.)?anthropic\\.")))
  | select(.key | test("^(ft:|azure/.*/)") | not)
  | "\(.key | tojson):\(.value | with_entries(select(.key | test(field))) | tojson)"
]
| "{\n" + (sort | join(",\n")) + "\n}"
