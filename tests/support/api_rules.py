"""What the real Messages API rejects with a 400. The loopback server rejects the same."""

MODELS = {
    "claude-sonnet-5": 128_000,
    "claude-haiku-4-5": 64_000,
    "claude-haiku-4-5-20251001": 64_000,
    "claude-haiku-5-5": 64_000,
}
FIELDS = {
    "model", "max_tokens", "messages", "system", "tools", "tool_choice", "cache_control", "output_config",
    "thinking", "metadata", "stop_sequences", "stream",
}  # fmt: skip
BUILT_IN_TOOLS = {"bash_20250124": "bash", "text_editor_20250728": "str_replace_based_edit_tool"}
UNSUPPORTED_IN_SCHEMAS = {"maxItems", "minimum", "maximum", "minLength", "maxLength", "$ref"}


class Invalid(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Invalid(message)


def check_request(request):
    require(not request.keys() - FIELDS, f"{sorted(request.keys() - FIELDS)}: Extra inputs are not permitted")
    require(1 <= request.get("max_tokens", 0) <= MODELS[request["model"]], "max_tokens: out of range")
    config = request.get("output_config", {})
    require("effort" not in config or "haiku-4" not in request["model"], "This model does not support effort")
    if "format" in config:
        require(config["format"]["type"] == "json_schema", "output_config.format.type: invalid")
        check_schema(config["format"]["schema"])
    for tool in request.get("tools", ()):
        built_in = tool.get("type") in BUILT_IN_TOOLS
        require(BUILT_IN_TOOLS[tool["type"]] == tool["name"] if built_in else "input_schema" in tool, "tools: invalid")
    check_messages(request["messages"])


def check_schema(schema):
    require(
        not schema.keys() & UNSUPPORTED_IN_SCHEMAS and schema.get("minItems", 0) <= 1, "schema: unsupported keyword"
    )
    if schema.get("type") == "object":
        require(schema.get("additionalProperties") is False, "schema: additionalProperties must be false")
    for child in [*schema.get("properties", {}).values(), *([schema["items"]] if "items" in schema else [])]:
        check_schema(child)


def check_messages(messages):
    require(messages and messages[0]["role"] == "user", "messages: the first must be the user's")
    require(messages[-1]["role"] != "assistant", "This model does not support assistant message prefill")
    awaited = []
    for index, turn in enumerate(messages):
        blocks = [{"type": "text", "text": turn["content"]}] if isinstance(turn["content"], str) else turn["content"]
        require(blocks, f"messages.{index}: content must not be empty")
        for block in blocks:
            require(block["type"] != "text" or block["text"].strip(), f"messages.{index}: text must not be blank")
            require(block["type"] != "thinking" or block.get("signature"), f"messages.{index}: invalid signature")
            require(not block.get("is_error") or block.get("content"), f"messages.{index}: an error needs content")
        answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        require(sorted(answered) == sorted(awaited), f"messages.{index}: each tool_use needs its tool_result next")
        awaited = [block["id"] for block in blocks if block["type"] == "tool_use"]
