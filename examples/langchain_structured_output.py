"""Structured output from a model that reasons before it answers."""

import os

from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from langchain_reasoning import with_reasoning


class Order(BaseModel):
    pots: int


model = ChatOpenAI(
    model=os.environ.get("MODEL", "Qwen/Qwen3-8B"),
    base_url=os.environ.get("BASE_URL", "http://127.0.0.1:8000/v1"),
    api_key=os.environ[os.environ["KEY_ENV"]] if "KEY_ENV" in os.environ else "unused",
)
structured = with_reasoning(model).with_structured_output(Order, include_raw=True)

result = structured.invoke("How many pots are in three trays of eight?")
print("Reasoning:", result["raw"].additional_kwargs.get("reasoning_content"))
print("Answer:", result["parsed"])
