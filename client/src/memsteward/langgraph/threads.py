"""Which run holds a thread, and whose it is."""

from collections import OrderedDict
from collections.abc import Callable
from threading import Lock
from typing import NamedTuple, TypeAlias, TypeVar

from langchain_core.runnables import RunnableConfig

from memsteward.errors import NotFound
from memsteward.models import RunView
from memsteward.operations import api
from memsteward.plans import Plan, T
from memsteward.run import find_or_start_run, find_run

_Clue = TypeVar("_Clue")
OwnerOf: TypeAlias = str | Callable[[_Clue], str]

_PREFIX = "langgraph:"
_TASK = "A LangGraph thread."
_REMEMBERED_THREADS = 10_000


class Thread(NamedTuple):
    owner: str
    id: str

    @property
    def external_id(self) -> str:
        return _PREFIX + self.id

    @classmethod
    def of(cls, run: RunView) -> "Thread":
        return cls(run.owner, (run.external_id or "").removeprefix(_PREFIX))


def owner_from(owner: OwnerOf[_Clue], clue: _Clue) -> str | None:
    """None if the function lacks what it needs in this config or namespace."""
    try:
        return owner if isinstance(owner, str) else owner(clue) or None
    except (LookupError, ValueError):
        return None


def namespace(config: RunnableConfig) -> str:
    return config["configurable"].get("checkpoint_ns") or ""


def unless_gone(plan: Plan[T]) -> Plan[T | None]:
    """For what someone else may delete meanwhile."""
    try:
        return (yield from plan)
    except NotFound:
        return None


class Threads:
    def __init__(self, owner: OwnerOf[RunnableConfig]) -> None:
        self._owner = owner
        self._run_ids: OrderedDict[Thread, str] = OrderedDict()
        self._lock = Lock()

    def named_by(self, config: RunnableConfig) -> Plan[Thread]:
        configurable = config["configurable"]
        thread_id = str(configurable["thread_id"])
        if owner := owner_from(self._owner, config):
            return Thread(owner, thread_id)
        # To read a subgraph's state, LangGraph makes a config with nothing of the caller's in it.
        if configurable.get("checkpoint_ns") and (run := (yield from self.with_id(thread_id))):
            return Thread.of(run)
        raise ValueError("The `owner` function found no owner in this config.")

    def config_for(
        self, config: RunnableConfig | None, thread: Thread, ns: str, checkpoint_id: str
    ) -> RunnableConfig:
        """With the caller's own keys if `owner` is a function, which will be asked about it too."""
        given = (config or {}).get("configurable", {})
        own = {
            name: value
            for name, value in given.items()
            if name == "thread_id"
            or (callable(self._owner) and not name.startswith(("__", "checkpoint_")))
        }
        place = {"checkpoint_ns": ns, "checkpoint_id": checkpoint_id}
        return {"configurable": {"thread_id": thread.id, **own, **place}}

    def owner_by_id(self, thread_id: str) -> str | None:
        return owner_from(self._owner, RunnableConfig(configurable={"thread_id": thread_id}))

    def with_id(self, thread_id: str) -> Plan[RunView | None]:
        """For the methods to which LangGraph gives no config."""
        if owner := self.owner_by_id(thread_id):
            run = yield from find_run(owner, _PREFIX + thread_id)
            if run or isinstance(self._owner, str):
                return run
        runs = yield from api.list_runs(external_id=_PREFIX + thread_id)
        if len(runs) > 1:
            raise ValueError("Several owners have a thread with this id. Use `for_owner(name)`.")
        return runs[0] if runs else None

    def every(self, config: RunnableConfig | None = None) -> Plan[list[RunView]]:
        runs = yield from api.list_runs(owner_from(self._owner, config or {}), page_size=500)
        return [run for run in runs if (run.external_id or "").startswith(_PREFIX)]

    def reading(self, thread: Thread, read: Callable[[str], Plan[T]]) -> Plan[T | None]:
        """None if there is no such thread."""
        if run_id := self._known_run(thread):
            try:
                return (yield from read(run_id))
            except NotFound:
                with self._lock:
                    self._run_ids.pop(thread, None)
        run = yield from find_run(thread.owner, thread.external_id)
        return (yield from read(self._remember(thread, run))) if run else None

    def writing(
        self, thread: Thread, write: Callable[[str], Plan[T]], *, continues: bool
    ) -> Plan[T]:
        """A write that `continues` a thread fails if the thread has gone since it was last read.

        Otherwise a graph that is still running would put back what was just erased.
        """
        if run_id := self._known_run(thread):
            try:
                return (yield from write(run_id))
            except NotFound:
                if continues:
                    raise
        return (yield from write((yield from self.started(thread))))

    def started(self, thread: Thread) -> Plan[str]:
        run = yield from find_or_start_run(thread.owner, _TASK, external_id=thread.external_id)
        return self._remember(thread, run)

    def run_in_use(self, thread: Thread) -> Plan[str]:
        """For a thread whose graph is running, and so has just read it."""
        return self._known_run(thread) or (yield from self.started(thread))

    def _known_run(self, thread: Thread) -> str | None:
        with self._lock:
            if thread in self._run_ids:
                self._run_ids.move_to_end(thread)
            return self._run_ids.get(thread)

    def _remember(self, thread: Thread, run: RunView) -> str:
        with self._lock:
            self._run_ids[thread] = run.id
            if len(self._run_ids) > _REMEMBERED_THREADS:
                self._run_ids.popitem(last=False)
        return run.id
