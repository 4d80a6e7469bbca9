"""Open Image Denoise, from the library that ships inside bpy.

Cycles can only denoise what one call rendered. Here the input is put together from many calls.
"""

import ctypes
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from ...schemas.errors import DatasetFactoryError
from ..qualities import Effort

_CPU, _FLOAT3 = 1, 3
_EFFORTS = {"fast": 4, "high": 6}
#: The network takes what lies past an edge for black, so edges are mirrored outwards.
_PADDING = 4
#: Larger images are denoised in overlapping tiles.
_MEMORY_MB = 400
_NAMED = (c_void_p, c_char_p)
_SIGNATURES = {
    "NewDevice": (c_void_p, c_int),
    "SetDeviceInt": (None, *_NAMED, c_int),
    "SetDeviceBool": (None, *_NAMED, c_bool),
    "CommitDevice": (None, c_void_p),
    "GetDeviceError": (c_int, c_void_p, ctypes.POINTER(c_char_p)),
    "NewFilter": (c_void_p, *_NAMED),
    "SetSharedFilterImage": (None, *_NAMED, c_void_p, c_int, *[c_size_t] * 5),
    "SetFilterInt": (None, *_NAMED, c_int),
    "CommitFilter": (None, c_void_p),
    "ExecuteFilter": (None, c_void_p),
}


class Denoiser:
    def __init__(self, bpy_folder: Path, threads: int) -> None:
        self._oidn = oidn = _load(bpy_folder)
        self._device = oidn.oidnNewDevice(_CPU)
        oidn.oidnSetDeviceInt(self._device, b"numThreads", threads)
        oidn.oidnSetDeviceBool(self._device, b"setAffinity", False)
        oidn.oidnCommitDevice(self._device)
        self._filter = oidn.oidnNewFilter(self._device, b"RT")
        oidn.oidnSetFilterInt(self._filter, b"maxMemoryMB", _MEMORY_MB)
        self._check()

    def __call__(self, passes: np.ndarray, effort: Effort) -> np.ndarray:
        """Clean colour up to 1, from (rows, columns, 9) of noisy colour, albedo and normal."""
        margin = (_PADDING, _PADDING)
        padded = np.ascontiguousarray(np.pad(passes, (margin, margin, (0, 0)), "reflect"), "f4")
        padded[..., :3] = padded[..., :3].clip(0, 1)
        output = np.empty((*padded.shape[:2], 3), np.float32)
        for index, name in enumerate((b"color", b"albedo", b"normal")):
            self._share(name, padded[..., 3 * index :])
        self._share(b"output", output)
        self._oidn.oidnSetFilterInt(self._filter, b"quality", _EFFORTS[effort])
        self._oidn.oidnCommitFilter(self._filter)
        self._oidn.oidnExecuteFilter(self._filter)
        self._check()
        return output[_PADDING:-_PADDING, _PADDING:-_PADDING]

    def _share(self, name: bytes, image: np.ndarray) -> None:
        (height, width), (row, pixel) = image.shape[:2], image.strides[:2]
        self._oidn.oidnSetSharedFilterImage(
            self._filter, name, image.ctypes.data, _FLOAT3, width, height, 0, pixel, row
        )

    def _check(self) -> None:
        message = c_char_p()
        if self._oidn.oidnGetDeviceError(self._device, ctypes.byref(message)):
            raise DatasetFactoryError(
                f"The denoiser failed: {(message.value or b'').decode()}. "
                '`quality="clevr"` needs no denoiser.'
            )


def _load(bpy_folder: Path) -> ctypes.CDLL:
    found = [
        *bpy_folder.glob("lib/libOpenImageDenoise.*"),
        *bpy_folder.glob("OpenImageDenoise.dll"),
    ]
    if not found:
        raise DatasetFactoryError(
            f"This bpy has no Open Image Denoise in {bpy_folder}. Install bpy from PyPI."
        )
    library = ctypes.CDLL(str(min(found)))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, f"oidn{name}")
        function.restype, function.argtypes = result, arguments
    return library
