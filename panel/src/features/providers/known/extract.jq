# Keeps the providers that have a preset and the fields that entry.rs reads, one model to a line.
def provider: "^(openai|text-completion-openai|azure|anthropic|gemini|vertex_ai-(language-|embedding-|anthropic_)models|mistral|groq|xai|deepseek)$";
def field: "^(mode|max_input_tokens|output_cost_per_image_token|supported_output_modalities|supports_(function_calling|vision|pdf_input|reasoning|adaptive_thinking)|((in|out)put_cost_per_token|cache_(read|creation)_input_token_cost)(_above_[0-9]+k_tokens)?)$";
[
  to_entries[]
  | select(.value.mode | IN("chat", "responses", "embedding", "completion", "image_generation"))
  | select((.value.litellm_provider // "" | test(provider)) or (.key | test("^(bedrock_mantle/|[a-z]+\\.)?anthropic\\.")))
  | select(.value.mode != "image_generation" or .value.output_cost_per_image_token)
  | select(.key | test("^(ft:|azure/.*/)") | not)
  | if .value.mode == "image_generation" then . else del(.value.supported_output_modalities) end
  | "\(.key | tojson):\(.value | with_entries(select(.key | test(field))) | tojson)"
]
| "{\n" + (sort | join(",\n")) + "\n}"
