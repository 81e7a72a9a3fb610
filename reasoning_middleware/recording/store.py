"""Writes recorded turns from a thread of its own. Each process has its own files, so workers share a folder."""

from __future__ import annotations

import atexit
import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import Full, Queue

from ..checks import Json
from ..fields import without
from ..report import logger
from .format import FILES

MOST_WAITING = 2000
SECONDS_AT_EXIT = 5
_FILES_IN_A_FOLDER = 16
_CHECKS_FOR_A_FILE = 8
"""How often, while it fills one, a process looks at the folder's size. Others write to it too."""

_stores: dict[tuple[str, int, int], Store] = {}
_lock = threading.Lock()


class Store:
    def __init__(self, folder: str, most_bytes: int) -> None:
        self._folder = folder
        self._most_bytes = most_bytes
        self._file_bytes = most_bytes // _FILES_IN_A_FOLDER
        self._waiting: Queue[Json] = Queue(MOST_WAITING)
        self._file: Path | None = None
        self._in_file = self._unchecked = 0
        self._has_warned = False
        threading.Thread(target=self._run, name="reasoning-middleware recorder", daemon=True).start()

    def add(self, line: Json) -> None:
        """Never waits."""
        try:
            self._waiting.put_nowait(line)
        except Full:
            self._warn("the disk does not keep up")

    def flush(self, seconds: float) -> None:
        with self._waiting.all_tasks_done:
            self._waiting.all_tasks_done.wait_for(lambda: not self._waiting.unfinished_tasks, seconds)

    def _run(self) -> None:
        while True:
            line = self._waiting.get()
            try:
                self._write(line)
            except Exception as error:
                self._file = None  # it may end in half a line
                self._warn(getattr(error, "strerror", None) or type(error).__name__)
            self._waiting.task_done()

    def _write(self, line: Json) -> None:
        data = _encoded(line)
        if len(data) > self._most_bytes // 4:  # it would push out too many others
            data = _encoded(without(line, "turn"))
        if self._file is None or self._in_file + len(data) > self._file_bytes:
            self._file, self._in_file, self._unchecked = self._new_file(), 0, self._file_bytes
        self._in_file += len(data)
        self._unchecked += len(data)
        if self._unchecked * _CHECKS_FOR_A_FILE >= self._file_bytes:
            self._make_room(self._file.parent, len(data) + self._file_bytes)
        # It is opened anew each time, since another worker may have removed it.
        with open(self._file, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(data)

    def _new_file(self) -> Path:
        folder = Path(self._folder).expanduser().absolute()
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if self._file is None:  # each failed write would leave an empty file behind
            self._remove_own_empty_files(folder)
        now = time.time()
        stamp = f"{time.strftime('%Y%m%dT%H%M%S', time.gmtime(now))}.{int(now % 1 * 1e6):06}"
        return folder / FILES.replace("*", f"{stamp}-{self._suffix}")

    @property
    def _suffix(self) -> str:
        return f"{os.getpid()}-{id(self):x}"  # containers that share a volume may share a pid

    def _remove_own_empty_files(self, folder: Path) -> None:
        for path in folder.glob(FILES.replace("*", f"*-{self._suffix}")):
            if not path.stat().st_size:
                path.unlink()

    def _make_room(self, folder: Path, needed: int) -> None:
        self._unchecked, files = 0, []
        for path in folder.glob(FILES):
            with suppress(FileNotFoundError):
                files.append(((status := path.stat()).st_mtime_ns, path, status.st_size))
        total = sum(size for _, _, size in files)
        for _, path, size in sorted(files):
            if total + needed <= self._most_bytes:
                return
            path.unlink(missing_ok=True)
            total -= size

    def _warn(self, cause: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning("Turns are not being recorded in %r: %s. They are served as usual.", self._folder, cause)


def _encoded(line: Json) -> bytes:
    # Half a surrogate pair comes out as its JSON escape.
    return json.dumps(line, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def store_in(folder: str, most_mb: int) -> Store:
    key = (folder, most_mb, os.getpid())  # a forked worker has no thread of its parent's
    with _lock:
        if key not in _stores:
            _stores[key] = Store(folder, most_mb * 1_000_000)
        return _stores[key]


@atexit.register
def flush() -> None:
    """Waits until this process's turns are on disk, but not for a disk that hangs."""
    for (_, _, pid), store in list(_stores.items()):
        if pid == os.getpid():
            store.flush(SECONDS_AT_EXIT)
