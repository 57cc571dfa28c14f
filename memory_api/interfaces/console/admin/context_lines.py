"""Tell which lines of a stored context show which memory."""

from memory_api.runs.contexts.schemas import ContextView
from policies import fence


def context_lines(context: ContextView) -> list[tuple[str, str | None]]:
    """Its text in pieces, each with the id of the memory that it shows, if it shows one.

    Under a memory label, each line at the margin begins the next memory: see `policies.fence`.
    A text that does not add up, as one of an earlier release may not, stays in one piece.
    """
    pieces: list[tuple[list[str], bool]] = []
    in_memories = False
    for line in context.text.split("\n"):
        is_label = line.startswith("[memory:")
        in_memories = line.endswith("]") if is_label else in_memories and line != fence.CLOSE
        if in_memories and not line[:1].strip():
            pieces[-1][0].append(line)
        else:
            pieces.append(([line], in_memories and not is_label))
    if sum(is_memory for _, is_memory in pieces) != len(context.memory_ids):
        return [(context.text, None)]
    ids = iter(context.memory_ids)
    return [("\n".join(lines), next(ids) if is_memory else None) for lines, is_memory in pieces]
