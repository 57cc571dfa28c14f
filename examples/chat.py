"""A chat that remembers across restarts, in two calls a turn.

    pip install ./client
    MEMSTEWARD_KEY=... python examples/chat.py user:alice

Set CHAT_URL, CHAT_MODEL and CHAT_KEY for an OpenAI-compatible model. With none, it shows the
context that a model would get.
"""

import sys
import uuid
from os import environ

import httpx

from memsteward import Client

memory = Client(environ.get("MEMSTEWARD_URL", "http://127.0.0.1:8750"), environ["MEMSTEWARD_KEY"])
owner, conversation = sys.argv[1] if sys.argv[1:] else "user:alice", str(uuid.uuid4())
history: list[dict[str, str]] = []


def answer(context: str) -> str:
    if "CHAT_URL" not in environ:
        print(context or "(nothing is remembered yet)")
        return "Noted."
    messages = [{"role": "system", "content": f"You are a helpful assistant.\n{context}"}, *history]
    body = {"model": environ["CHAT_MODEL"], "messages": messages}
    headers = {"Authorization": f"Bearer {environ.get('CHAT_KEY', 'none')}"}
    url = f"{environ['CHAT_URL'].rstrip('/')}/chat/completions"
    reply = httpx.post(url, json=body, headers=headers, timeout=120).raise_for_status()
    return str(reply.json()["choices"][0]["message"]["content"])


print("Say something. Ctrl-D ends the chat.", flush=True)
for text in filter(None, map(str.strip, sys.stdin)):
    history = [*history[-20:], {"role": "user", "content": text}]
    context = memory.context(owner, text[:4000])
    history.append({"role": "assistant", "content": answer(context.text)})
    added = memory.add_messages(owner, conversation, history)
    print(f"> {history[-1]['content']}", flush=True)
    if added.withdrawn:
        print(f"(memories forgotten: {len(added.withdrawn)})", flush=True)
        history = []  # Or the model would still see those words.
