from collections.abc import Iterator

from django.core.files.storage import Storage


def walk(storage: Storage, folder: str = "") -> Iterator[str]:
    try:
        folders, files = storage.listdir(folder)
    except FileNotFoundError:
        return
    yield from (folder + name for name in files)
    for name in folders:
        yield from walk(storage, f"{folder}{name}/")
