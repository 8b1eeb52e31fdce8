"""Serves all-MiniLM-L6-v2 on loopback, in the style of OpenAI, for the `meaning` benchmark.

Needs onnxruntime, huggingface_hub and tokenizers before 1.0. Usage: minilm.py PORT
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256

with open(hf_hub_download(MODEL, "tokenizer.json"), encoding="utf-8") as file:
    tokenizer = Tokenizer.from_str(
        json.dumps({**json.load(file), "padding": None, "truncation": None})
    )
session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


def embedding(tokens: list[int]) -> list[float]:
    ids = numpy.array([tokens])
    inputs = {
        "input_ids": ids,
        "attention_mask": numpy.ones_like(ids),
        "token_type_ids": numpy.zeros_like(ids),
    }
    return [float(number) for number in session.run(None, inputs)[0][0].mean(axis=0)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        tokens = [encoded.ids[:MAX_TOKENS] for encoded in tokenizer.encode_batch(texts)]
        data = [{"index": index, "embedding": embedding(ids)} for index, ids in enumerate(tokens)]
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(
            json.dumps({"data": data, "usage": {"prompt_tokens": sum(map(len, tokens))}}).encode()
        )


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
