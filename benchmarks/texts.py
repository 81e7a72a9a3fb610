"""Realistic model output: Markdown, code and a few `<`."""

THINKING = """They want the slow rows first. If `n < 2` there is nothing to sort, so that case returns early.
Wait: ties must keep their order, so the sort has to be stable. Python's is. I should show a *short* example.
"""
MARKDOWN = """## Sorting the rows

Use `sorted` with a **key**; it is stable, and takes O(n log n) even when n < 100:

```python
def slowest(rows: list[dict], limit: int = 10) -> list[dict]:
    return sorted((row for row in rows if row["ms"] < 5000), key=lambda row: -row["ms"])[:limit]
```

| Rows | Time |
|---|---|
| 1,000 | <1 ms |

- In HTML, put the result in a `<table>`; see [the guide](https://example.com/sorting).
"""
