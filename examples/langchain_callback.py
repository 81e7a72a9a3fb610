"""A callback that shows reasoning as it arrives, and leaves a clean reply."""

import os

from langchain_openai import ChatOpenAI

from langchain_reasoning import ReasoningCallbackHandler

model = ChatOpenAI(
    model=os.environ.get("MODEL", "Qwen/Qwen3-8B"),
    base_url=os.environ.get("BASE_URL", "http://127.0.0.1:8000/v1"),
    api_key=os.environ[os.environ["KEY_ENV"]] if "KEY_ENV" in os.environ else "unused",
)
handler = ReasoningCallbackHandler(on_reasoning=lambda text: print(text, end="", flush=True))

print("Reasoning: ", end="")
chunks = model.stream("How many pots are in three trays of eight?", {"callbacks": [handler]})
print("\nAnswer:", "".join(chunk.text for chunk in chunks))
