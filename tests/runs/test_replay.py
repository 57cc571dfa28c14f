from benchmarks.replay import conversations, reads_back_equal


def test_real_runs_replay_step_by_step_and_read_back_equal(agent, public_data):
    """Every twentieth; the benchmark replays them all."""
    sample = conversations(public_data)[::20]
    assert [reads_back_equal(agent, messages) for messages in sample] == [True] * 10
