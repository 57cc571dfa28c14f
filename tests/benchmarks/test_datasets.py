from benchmarks.datasets import Question, Recall, load_locomo, load_longmemeval, measure


def test_recall_is_the_mean_share_of_evidence_in_the_first_ten():
    question = Question("?", frozenset({1, 2}), "1")
    eleventh = [*range(10, 20), 1]
    recall = measure((question, found) for found in ([2, 1], [1, 1, 7], eleventh, []))
    assert recall == Recall(evidence=0.375, any=0.5, all=0.25, questions=4)


def test_locomo_has_its_published_size_and_evidence_points_at_the_cited_turn(public_data):
    histories = load_locomo(public_data)
    assert sum(len(history.turns) for history in histories) == 5882
    assert sum(len(history.questions) for history in histories) == 1536
    assert histories[0].questions[0].evidence == {2}  # Cited as D1:3.


def test_longmemeval_keeps_its_labels_out_of_what_is_stored(public_data):
    histories = load_longmemeval(public_data)
    assert all(turn.episode.isdigit() for history in histories for turn in history.turns)
    assert all(history.questions[0].evidence for history in histories)
