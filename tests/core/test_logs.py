import pytest

from memory_api.core.crypto.master_key import KeyRefusal, WrongMasterKey, refusing_if_unusable
from memory_api.core.errors import Unavailable
from memory_api.core.logs import log_failure


def test_a_job_that_fails_for_the_set_up_logs_the_mend_in_one_line(caplog):
    with pytest.raises(KeyRefusal) as refused, refusing_if_unusable():
        raise WrongMasterKey("Put the right one back.")
    for error in (refused.value, refused.value.__cause__):
        log_failure("A job", error)
    assert caplog.messages == ["A job failed. Put the right one back."] * 2


def test_the_message_of_any_other_cause_is_left_out(caplog):
    error = Unavailable()
    error.__cause__ = ValueError("Has asthma.")
    log_failure("A job", error)
    assert "Unavailable" in caplog.text
    assert "asthma" not in caplog.text
