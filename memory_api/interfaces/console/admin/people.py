"""The person whom a page is about. Addresses hold their id, and never their name."""

from contextlib import suppress
from typing import Annotated
from uuid import UUID

from fastapi import Depends

from memory_api.core.errors import NotFound
from memory_api.core.ids import parse_uuid
from memory_api.governance import owners
from memory_api.governance.owners import Person
from memory_api.interfaces.console.mistakes import Mistake
from memory_api.interfaces.http.routing import TheCaller, TheServices
from memory_api.store.caller import Caller
from memory_api.store.services import Services


def known(services: Services, caller: Caller, space: UUID | None) -> Person | None:
    """None once nothing is kept for or about them."""
    with suppress(NotFound):
        return owners.describe(services, caller, space) if space else None
    return None


def unknown_name(near: list[str]) -> Mistake:
    """For a form whose box `anyway` lets such a name pass."""
    advice = "Nothing is kept under exactly this name. Check its spelling, or tick this box."
    return Mistake("anyway", f"{advice} Did you mean {' or '.join(near)}?" if near else advice)


def _person(space_id: str, services: TheServices, caller: TheCaller) -> Person:
    return owners.describe(services, caller, parse_uuid(space_id))


ThePerson = Annotated[Person, Depends(_person)]
