from ragcaliper import evaluate_conversations


def messages(*texts):
    """The user's and the assistant's, in turn. A dict stands for a reply that is still to come."""
    return [
        {"role": ("user", "assistant")[at % 2], **(text if isinstance(text, dict) else {"content": text})}
        for at, text in enumerate(texts)
    ]


def talk(*texts, **script):
    return {"turns": messages(*texts), **script}


def run(data, metrics=None, **options):
    return evaluate_conversations(data, metrics, progress=False, **options)


def endpoint(server, **llm):
    return {"base_url": server.url, "model": "mock", "embeddings": {"model": "mock"}, "retries": 0, **llm}
