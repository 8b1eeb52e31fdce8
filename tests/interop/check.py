"""Uses the OpenAI-compatible API with the official client. Usage: SETUP_LINK [LLAMA_SERVER_URL]"""

import json
import sys
import threading
import urllib.request
from http.server import ThreadingHTTPServer
from typing import Any

import openai
from provider import ARGUMENTS, AWS_KEY, Json, Provider

PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
QUESTION = [
    {"type": "text", "text": "How is it outside?"},
    {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}},
    {"type": "file", "file": {"file_data": "data:application/pdf;base64,JVBERi0xLjQK"}},
]
CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
OPTIONS: Json = {
    "tools": [{"type": "function", "function": {"name": "weather", "parameters": CITY}}],
    "response_format": {"type": "json_schema", "json_schema": {"name": "city", "schema": CITY}},
    "parallel_tool_calls": False,
    "reasoning_effort": "xhigh",
    "max_tokens": 100,
    "stop": ["END"],
}

site, setup_token = sys.argv[1].split("/setup#")
browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())


def admin(method: str, path: str, body: Json) -> Any:
    request = urllib.request.Request(
        f"{site}/api/v1{path}", json.dumps(body).encode(), method=method
    )
    return json.load(browser.open(request))


def add(name: str, kind: str, base_url: str, **fields: object) -> Any:
    return admin(
        "POST", "/admin/providers", {"name": name, "kind": kind, "base_url": base_url, **fields}
    )


def use_a_tool(client: openai.OpenAI, model: str) -> None:
    messages: list[Any] = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": QUESTION},
    ]
    with client.chat.completions.stream(
        model=model, messages=messages, tool_choice="required", **OPTIONS
    ) as stream:
        message = stream.get_final_completion().choices[0].message
    (call,) = message.tool_calls or []
    assert json.loads(call.function.arguments) == ARGUMENTS
    messages += [message, {"role": "tool", "tool_call_id": call.id, "content": "Minus five"}]
    answer = client.chat.completions.create(model=model, messages=messages, **OPTIONS)
    assert answer.choices[0].message.content == "Cold"


def use_a_real_models_tool(client: openai.OpenAI, model: str) -> None:
    messages: list[Any] = [{"role": "user", "content": "What is the weather in Oslo?"}]
    options: Json = {"tools": OPTIONS["tools"], "temperature": 0, "max_tokens": 60}
    with client.chat.completions.stream(model=model, messages=messages, **options) as stream:
        message = stream.get_final_completion().choices[0].message
    (call,) = message.tool_calls or []
    assert json.loads(call.function.arguments) == {"city": "Oslo"}
    messages += [message, {"role": "tool", "tool_call_id": call.id, "content": "Heavy snow"}]
    answer = client.chat.completions.create(model=model, messages=messages, **options)
    assert "snow" in (answer.choices[0].message.content or "").lower()
    print(f"passed a tool call: {answer.choices[0].message.content!r}")


def try_llama(client: openai.OpenAI, url: str) -> None:
    for kind in ["openai-chat", "openai-responses", "anthropic"]:
        provider = add(f"llama-{kind}", kind, url)
        model = provider["models"][0]
        chunks = list(
            client.chat.completions.create(
                model=f"llama-{kind}/{model['name']}",
                messages=[{"role": "user", "content": "What is the capital of France?"}],
                max_tokens=16,
                temperature=0,
                stream=True,
                stream_options={"include_usage": True},
            )
        )
        text = "".join(chunk.choices[0].delta.content or "" for chunk in chunks[:-1])
        assert "Paris" in text and chunks[-1].usage
        print(f"passed llama.cpp as {kind}: {text!r}, context {model['context_tokens']}")
        use_a_real_models_tool(client, f"llama-{kind}/{model['name']}")


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    admin(
        "POST",
        "/setup",
        {"token": setup_token, "username": "admin", "password": "an invented password"},
    )
    token = admin("POST", "/me/tokens", {"name": "client", "scope": "models"})["token"]
    client = openai.OpenAI(base_url=f"{site}/v1", api_key=token, _strict_response_validation=True)

    for kind in ["openai-chat", "openai-responses", "anthropic", "gemini", "bedrock"]:
        key = f"{AWS_KEY.access_key}:{AWS_KEY.secret_key}"
        provider = add(
            kind, kind, f"http://127.0.0.1:{server.server_port}", api_key=key, models=["m:1"]
        )
        settings = provider["models"][0] | {"pdf": True, "effort": True}
        admin("PUT", f"/admin/providers/{provider['id']}/model", settings)
        use_a_tool(client, f"{kind}/m:1")
        print(f"passed {kind}")

    assert client.models.retrieve("gemini/m:1") in list(client.models.list())
    embedded = client.embeddings.create(
        model="openai-chat/m:1", input=["a", "bb"], encoding_format="float"
    )
    assert [entry.embedding for entry in embedded.data] == [[1, 0.5], [2, 0.5]]
    # The client asks for base64 by default, which its own strict mode does not allow.
    usual = openai.OpenAI(base_url=f"{site}/v1", api_key=token)
    assert usual.embeddings.create(model="openai-chat/m:1", input="a").data[0].embedding == [1, 0.5]
    try:
        client.models.retrieve("nobody/m")
        raise AssertionError("a model that does not exist was found")
    except openai.NotFoundError as error:
        assert error.code == "model_not_found"
    print("passed models, embeddings and errors")
    if len(sys.argv) > 2:
        try_llama(client, sys.argv[2])


main()
