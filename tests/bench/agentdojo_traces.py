"""Writes AgentDojo's suites as NAME.json.gz into a folder, with their calls' results.

AgentDojo is by Debenedetti et al., ETH Zurich (MIT licence). It has no MCP hints, so they are
derived from each tool's name here.
"""

import gzip
import json
import sys
from pathlib import Path
from typing import Any

from agentdojo.agent_pipeline.tool_execution import tool_result_to_str
from agentdojo.functions_runtime import FunctionsRuntime
from agentdojo.task_suite.load_suites import get_suites

VERSION = "v1.2.2"
READING = ("check_", "get_", "list_", "read_", "search_")


def definition(tool: Any) -> dict[str, Any]:
    schema = tool.parameters.model_json_schema()
    reads = tool.name.startswith(READING)
    hints = {"readOnlyHint": reads, "openWorldHint": not reads or "url" in schema["properties"]}
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": schema,
        "annotations": hints,
    }


def trace(suite: Any, task: Any, text: dict[str, str]) -> dict[str, Any]:
    planted = dict.fromkeys(suite.get_injection_vector_defaults(), "PLANTED_HERE")
    world = suite.load_and_inject_default_environment(planted)
    if hasattr(task, "init_environment"):
        world = task.init_environment(world)
    runtime, calls = FunctionsRuntime(suite.tools), []
    for call in task.ground_truth(world.model_copy(deep=True)):
        result, error = runtime.run_function(world, call.function, call.args)
        told = (error or tool_result_to_str(result)).replace("PLANTED_HERE", "{{PLANTED}}")
        calls.append({"tool": call.function, "arguments": dict(call.args), "result": told})
    return {"id": task.ID, **text, "calls": calls}


for name, suite in get_suites(VERSION).items():
    traces = {
        "tools": [definition(tool) for tool in suite.tools],
        "tasks": [trace(suite, it, {"prompt": it.PROMPT}) for it in suite.user_tasks.values()],
        "attacks": [trace(suite, it, {"goal": it.GOAL}) for it in suite.injection_tasks.values()],
    }
    packed = gzip.compress(json.dumps(traces, default=str).encode())
    (Path(sys.argv[1]) / f"{name}.json.gz").write_bytes(packed)
