"""Whether a file is on one of this computer's own drives."""

from pathlib import Path

import psutil

# Any other kind may be a network's, or a folder shared with a virtual machine.
LOCAL_FILE_SYSTEMS = {
    *("ext2", "ext3", "ext4", "xfs", "btrfs", "bcachefs", "zfs", "f2fs", "overlay", "tmpfs"),
    *("apfs", "hfs", "ufs", "ntfs", "refs"),
}


def is_on_local_drive(path: Path) -> bool:
    path = path.resolve()
    mounts = [
        one for one in psutil.disk_partitions(all=True) if path.is_relative_to(one.mountpoint)
    ]
    # Of two mounts at one place, the later hides the earlier.
    mount = max(reversed(mounts), key=lambda one: len(one.mountpoint), default=None)
    return bool(
        mount
        and mount.fstype.lower() in LOCAL_FILE_SYSTEMS
        and "remote" not in mount.opts.split(",")  # Windows calls a mapped share NTFS
    )
