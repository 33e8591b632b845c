"""Puts a folder back as it was."""

import os
import shutil
from pathlib import Path


class Snapshot:
    """Files that are still there keep their inodes, so an archive does not take itself for a copy."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries = {
            path: (path.stat(), None if path.is_dir() else path.read_bytes())
            for path in sorted(folder.rglob("*"))
        }

    def restore(self) -> None:
        for path in sorted(set(self.folder.rglob("*")) - self.entries.keys(), reverse=True):
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
        for path, (stat, content) in self.entries.items():
            if content is None:
                path.mkdir(stat.st_mode, exist_ok=True)
            elif not path.exists() or path.read_bytes() != content:
                path.write_bytes(content)
                path.chmod(stat.st_mode)
                os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
