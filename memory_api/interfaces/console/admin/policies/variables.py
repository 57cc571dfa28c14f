"""The help beside the write policy's text: each variable, what it holds, and a use of it."""

VARIABLES = {
    "content": ("The memory’s text", 'content.matches("(?i)salary")'),
    "source": ("user, model, tool, document or import", 'source in ["tool", "document"]'),
    "kind": ("fact, preference, episode, procedure or summary", 'kind == "episode"'),
    "detected": (
        "The categories found: credential, identifier, contact, sensitive and order",
        '"contact" in detected',
    ),
    "detectors": ("The detectors that found something, listed below", '"email" in detectors'),
    "owner": ("Whose memory it is", 'owner.startsWith("team:")'),
    "role": ("The writer’s role: admin, agent or user", 'role == "agent"'),
    "sensitivity": ("As sent: normal, personal or restricted", 'sensitivity == "restricted"'),
    "tags": ("A list of its tags", '"health" in tags'),
    "subjects": ("A list of the people whom it is about", "size(subjects) > 0"),
    "promoted": ("True if it is taken from a run", 'promoted && source != "user"'),
    "rewords_user": ("True if it is promoted, and rewords a user’s message", "rewords_user"),
    "from_other_owner": ("True if it is made from another owner’s memory", "from_other_owner"),
    "metadata": (
        "A map. Test a member with has() before you read it.",
        'has(metadata.team) && metadata.team == "hr"',
    ),
    "value": ("Its JSON value, or null", "value != null"),
    "key": ("Its key, or an empty text", 'key == "address"'),
    "key_namespace": ("A list of the parts of its namespace", '"billing" in key_namespace'),
    "ref": ("The document or tool that it came from", 'ref.startsWith("https://")'),
    "speaker": ("Who said it", 'speaker == "assistant"'),
    "episode": ("The conversation or event that it came from", 'episode != ""'),
    "origin": ("Its id in the system that it came from", 'origin != ""'),
}
