"""An LCEL chain: old reasoning stays off the wire, and the parser gets only the answer."""

import os

from langchain_core.output_parsers import JsonOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI

from langchain_reasoning import HistoryCleaner, ReasoningExtractor

model = ChatOpenAI(
    model=os.environ.get("MODEL", "Qwen/Qwen3-8B"),
    base_url=os.environ.get("BASE_URL", "http://127.0.0.1:8000/v1"),
    api_key=os.environ[os.environ["KEY_ENV"]] if "KEY_ENV" in os.environ else "unused",
)
prompt = ChatPromptTemplate([("system", "Answer in JSON."), ("placeholder", "{history}"), ("user", "{question}")])
chain = prompt | HistoryCleaner() | model | ReasoningExtractor() | JsonOutputParser()

history = [("user", "How many pots are in a tray?"), ("assistant", '<think>Two rows of four.</think>{"pots": 8}')]
print(chain.invoke({"history": history, "question": "And in three trays?"}))
