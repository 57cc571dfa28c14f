"""Read a form's lists, which have one name a line."""

from memory_api.governance.identity.doubtful_names import is_list, is_pattern
from memory_api.interfaces.console.forms import Fields
from memory_api.interfaces.console.mistakes import Mistake


def lines(form: Fields, field: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, form.get(field, "").split("\n")))))


def names(form: Fields, field: str, for_pattern: str = "Write each name in full.") -> list[str]:
    """Refuses a line that would count as one odd name, where a list or a pattern was meant."""
    found = lines(form, field)
    for name in found:
        if is_list(name):
            raise Mistake(
                field, f"“{name[:60]}” would count as one name. Put each on its own line."
            )
        if is_pattern(name):
            raise Mistake(field, f"The * in “{name[:60]}” would match only a *. {for_pattern}")
    return found


def is_plain(name: str) -> bool:
    """Whether `names` would read it back as it is."""
    return bool(name) and name == name.strip() and not is_list(name) and not is_pattern(name)
