"""Find a model's files in a local folder, in the hub's cache, or failing those on the hub."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import hf_hub_download, list_repo_files, try_to_load_from_cache
from huggingface_hub.constants import HF_HUB_CACHE

from memory_api.core.errors import SetupError
from memory_api.core.files import require_writable
from memory_api.ml.embedding import bert
from memory_api.ml.embedding.recipe import OTHER_BACK_END, encoder_folder, read_recipe

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
# Pinned, so that a server set up next year embeds as today's do.
DEFAULT_MODEL_COMMIT = "751bff37182d3f1213fa05d7196b954e230abad9"
TOKENIZER_FILE = "tokenizer.json"
# The first that the model has is used.
WEIGHTS_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx", "model.safetensors")

_CONFIGURATIONS = (
    "modules.json",
    "config.json",
    "config_sentence_transformers.json",
    "sentence_bert_config.json",
    "tokenizer_config.json",
)
# The cache cannot tell a file that a model lacks from one that was never fetched. This marks a
# download as whole.
_COMPLETE = ".memsteward-complete"
_UNWRITABLE = (errno.EACCES, errno.EROFS, errno.ENOSPC, errno.ENOTDIR)


def model_folder(model: str) -> Path:
    """Only a model's first use needs the network."""
    if Path(model).is_dir():
        return Path(model)
    if model == DEFAULT_MODEL:
        _fetch(model, WEIGHTS_FILES[0], DEFAULT_MODEL_COMMIT)
        return _fetch(model, TOKENIZER_FILE, DEFAULT_MODEL_COMMIT).parent
    if marker := _cached(model, _COMPLETE):
        return marker.parent
    try:
        with _downloading(model, "the list of files"):
            listed = list_repo_files(model)
    except SetupError:
        # Another program may have filled the cache.
        if modules := _cached(model, "modules.json"):
            return modules.parent
        raise
    return _download(model, listed)


def is_on_disk(model: str) -> bool:
    """Whether it loads with no download."""
    if Path(model).is_dir():
        return True
    if model == DEFAULT_MODEL:
        files = (WEIGHTS_FILES[0], TOKENIZER_FILE)
        return all(_cached(model, file, DEFAULT_MODEL_COMMIT) for file in files)
    return any(
        _cached(model, file) for file in (_COMPLETE, "model.safetensors", "pytorch_model.bin")
    )


def require_downloadable(model: str) -> None:
    """Asks the hub about the model, and fetches nothing."""
    with _downloading(model, "the list of files"):
        require_writable(Path(HF_HUB_CACHE))
        list_repo_files(model)


def encoder_files(model: str, folder: Path) -> tuple[Path, Path]:
    """The tokenizer and the weights."""
    encoder = encoder_folder(folder)
    weights = next((path for file in WEIGHTS_FILES if (path := encoder / file).is_file()), None)
    if not (encoder / TOKENIZER_FILE).is_file():
        raise _lacks(model, TOKENIZER_FILE)
    if weights is None:
        raise _lacks(model, " or ".join(WEIGHTS_FILES))
    return encoder / TOKENIZER_FILE, weights


def _download(model: str, listed: list[str]) -> Path:
    """The configuration comes first, so that a model is refused before its weights are fetched."""
    configurations = [file for file in listed if Path(file).name in _CONFIGURATIONS]
    if not configurations:
        raise _lacks(model, "modules.json")
    first = configurations[0]
    folder = _fetch(model, first).parents[first.count("/")]
    commit = folder.name
    for file in configurations:
        _fetch(model, file, commit)
    read_recipe(model, folder)
    encoder = encoder_folder(folder)
    inside = encoder.relative_to(folder)
    wanted = [(inside / file).as_posix() for file in (TOKENIZER_FILE, *WEIGHTS_FILES)]
    weights = next((file for file in wanted[1:] if file in listed), None)
    if weights == wanted[-1]:
        bert.read_configuration(model, encoder)
    for file in listed:
        # A large graph keeps its weights beside it, in `model.onnx_data`.
        if weights and (file in (wanted[0], weights) or file.startswith(f"{weights}_data")):
            _fetch(model, file, commit)
    if weights is None:
        raise _lacks(model, " or ".join(WEIGHTS_FILES))
    with suppress(OSError):
        (folder / _COMPLETE).touch()
    return folder


def _fetch(model: str, file: str, commit: str | None = None) -> Path:
    if cached := _cached(model, file, commit):
        return cached
    with _downloading(model, file):
        # The hub draws its progress bar only on a terminal.
        print(f"Downloading {file} of {model} (first start only)...", file=sys.stderr)
        return Path(hf_hub_download(model, file, revision=commit))


def _cached(model: str, file: str, commit: str | None = None) -> Path | None:
    with _downloading(model, file):
        cached = try_to_load_from_cache(model, file, revision=commit)
    return Path(cached) if isinstance(cached, str) else None


@contextmanager
def _downloading(model: str, what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub lets its HTTP client's own errors through.
        if isinstance(error, OSError) and error.errno in _UNWRITABLE:
            raise SetupError(
                f"The model {model} cannot be kept in {HF_HUB_CACHE} ({error.strerror}): set "
                "HF_HOME to a folder that you can write to, or one that `memsteward "
                "download-models` has filled."
            ) from error
        raise SetupError(
            f"Could not download {what} of the model {model} ({type(error).__name__}): "
            "check the name and the network, or name a local folder that holds the model."
        ) from error


def _lacks(model: str, file: str) -> SetupError:
    return SetupError(f"The model {model} has no {file}: add it, or {OTHER_BACK_END}.")
