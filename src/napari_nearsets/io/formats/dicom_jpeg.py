"""A plugin by which pydicom decodes lossless JPEG and JPEG-LS with imagecodecs."""

from typing import Any

import imagecodecs
from pydicom import pixels, uid

DECODER_DEPENDENCIES = dict.fromkeys(
    (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEGLSNearLossless),
    ("imagecodecs",),
)


def is_available(syntax: str) -> bool:
    return syntax in DECODER_DEPENDENCIES


def decode(frame: bytes, runner: Any) -> bytes:
    is_ls = runner.transfer_syntax in uid.JPEGLSTransferSyntaxes
    values = (imagecodecs.jpegls_decode if is_ls else imagecodecs.jpeg8_decode)(frame)
    runner.set_option("planar_configuration", 0)
    return bytes(values.astype(f"<u{runner.bits_allocated // 8}").tobytes())


def register() -> None:
    for syntax in DECODER_DEPENDENCIES:
        pixels.get_decoder(syntax).add_plugin("nearsets", (__name__, "decode"))
