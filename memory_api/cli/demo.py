def demo() -> None:
    """Take a narrated tour, on a throwaway tenant."""
    from memory_api.cli.opening import opened
    from memory_api.demo import run_demo

    with opened() as steward:
        run_demo(steward)
