"""/mem0: the hosted API that mem0's own clients call, on the same use cases as REST."""
