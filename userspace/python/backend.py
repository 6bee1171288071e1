# SPDX-License-Identifier: MIT
"""The build backend that pip calls (PEP 517). As a program, it packs what make has laid out."""

import base64
import hashlib
import os
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent.parent
OLDEST = (3, 11)
METADATA = """Metadata-Version: 2.1
Name: safedma
Version: {}
Summary: Streams from FPGA cards into NumPy, PyTorch and CuPy, and kernels on CUDA and OpenCL
License: MIT
Requires-Python: >={}.{}
"""


def record_line(name: str, data: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(data)}\n"


def pack(package: Path, version: str, folder: Path) -> None:
    tag = "cp{}{}-abi3-{}".format(*OLDEST, sysconfig.get_platform().replace("-", "_"))
    info = f"safedma-{version}.dist-info"
    texts = {
        f"{info}/METADATA": METADATA.format(version, *OLDEST),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n",
        f"{info}/LICENSE": (ROOT / "LICENSES/MIT.txt").read_text(),
    }
    record = f"{info}/RECORD,,\n"
    path = folder / f"safedma-{version}-{tag}.whl"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as wheel:
        for file in sorted(package.rglob("*")):
            if file.is_file() and file.suffix != ".pyc":
                name = str(file.relative_to(package.parent))
                wheel.write(file, name)
                record += record_line(name, file.read_bytes())
        for name, text in texts.items():
            wheel.writestr(name, text)
            record += record_line(name, text.encode())
        wheel.writestr(f"{info}/RECORD", record)


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    if sys.version_info < OLDEST:
        sys.exit("safedma needs Python {}.{} or later".format(*OLDEST))
    folder = Path(wheel_directory).resolve()
    settings = [f"PYTHON={sys.executable}", f"WHEEL_FOLDER={folder}"]
    subprocess.run(["make", f"-j{os.cpu_count()}", "wheel", *settings], cwd=ROOT, check=True)
    return max(folder.glob("safedma-*.whl"), key=os.path.getmtime).name


if __name__ == "__main__":
    pack(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
