import io
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

from dataset_factory import DatasetFactoryError
from dataset_factory.folder.photos import (
    decode,
    photo_digest,
    prepare,
    upright_size,
    without_metadata,
)
from dataset_factory.sources.images.files import check_images, images_by_id

SECRET = b"SECRET"
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8))


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_and_points_turn_together(orientation):
    image, exif = Image.new("RGB", (7, 4)), Image.Exif()
    image.putpixel((5, 1), (255, 0, 0))
    exif[ExifTags.Base.Orientation] = orientation
    content = encoded(image, exif=exif)
    stored = prepare(content, "x")
    shown = Image.open(io.BytesIO(stored.content))
    assert shown.tobytes() == ImageOps.exif_transpose(Image.open(io.BytesIO(content))).tobytes()
    assert shown.getexif().get(ExifTags.Base.Orientation, 1) == 1
    assert stored.size == upright_size(content, "x") == shown.size
    assert upright_size(encoded(image, "TIFF", exif=exif), "x") == shown.size
    x, y = stored.upright_points(np.array([5.5, 1.5]))
    assert shown.getpixel((int(x), int(y))) == (255, 0, 0)


@pytest.mark.parametrize(
    ("mode", "value", "kind", "grey"),
    [
        ("L", 128, "JPEG", 128),
        ("1", 1, "PNG", 255),
        ("I;16", 32896, "PNG", 128),
        ("I;16", 2056, "TIFF", 128),
        ("I;16", 514, "PNG", 128),
        ("RGB", (128, 128, 128), "HEIF", 128),
        ("F", 0.5, "TIFF", 128),
        ("LA", (0, 0), "PNG", 255),
        ("RGBA", (0, 0, 0, 127), "WEBP", 128),
        ("CMYK", (0, 0, 0, 127), "JPEG", 128),
        ("P", (128, 128, 128), "GIF", 128),
    ],
)
def test_common_modes_become_rgb(mode, value, kind, grey):
    image = decode(prepare(encoded(Image.new(mode, (8, 8), value), kind), "x").content, "x")
    assert image.getpixel((4, 4)) == pytest.approx((grey,) * 3, abs=2)


def png_chunk(kind, body):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


def png(width, height, depth, rows):
    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    chunks = [(b"IHDR", header), (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(png_chunk(*chunk) for chunk in chunks)


@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_colour_keeps_its_brightness(white):
    content = png(2, 1, 16, b"\0" + struct.pack(">6H", white, white // 5, 0, 0, 0, 0))
    assert Image.open(io.BytesIO(prepare(content, "x").content)).getpixel((0, 0)) == (255, 51, 0)


def cmyk_profile():
    """A printer that gives black with all four inks, and else a dark red: Lab (30, 40, 20)."""
    identity, lab = bytes(range(256)), bytes([round(30 * 2.55), 128 + 40, 128 + 20])
    table = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + (np.eye(3) * 65536).astype(">i4").tobytes()
    table += identity * 4 + lab * 15 + bytes([0, 128, 128]) + identity * 3
    header = struct.pack(
        ">I4xI4s4s4s12x4s", 144 + len(table), 2 << 24, b"prtr", b"CMYK", b"Lab ", b"acsp"
    )
    return header.ljust(128, b"\0") + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table


@pytest.mark.parametrize("kind", ["JPEG", "TIFF"])
def test_cmyk_takes_the_colours_of_its_profile(kind):
    inks = Image.new("CMYK", (8, 8), (255, 255, 0, 0))
    stored = prepare(encoded(inks, kind, icc_profile=cmyk_profile()), "x").content
    assert decode(stored, "x").getpixel((4, 4)) == pytest.approx((129, 36, 42), abs=4)
    with pytest.raises(DatasetFactoryError, match="CMYK colour profile is damaged"):
        prepare(encoded(inks, kind, icc_profile=b"no profile"), "x")


def test_a_tiff_that_pillow_lacks_is_named_by_its_kind():
    eight = encoded(Image.new("LAB", (2, 2)), "TIFF")
    with pytest.raises(DatasetFactoryError, match="TIFF of 16-bit Lab pixels with 3 channels"):
        prepare(eight.replace(b"\x08\0" * 3, b"\x10\0" * 3), "x")


def with_secrets(kind, **options):
    """NOISE, with something private in every place that its format has for it."""
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[ExifTags.Base.Artist] = "SECRET"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitudeRef: "N"}
    text.add_text("Author", "SECRET")
    text.add(b"prVt", SECRET, after_idat=True)
    hidden = {"exif": exif.tobytes(), "xmp": SECRET, "comment": SECRET, "pnginfo": text}
    content = encoded(NOISE, kind, icc_profile=PROFILE, **hidden, **options)
    if kind == "JPEG":
        segments = b"".join(bytes([255, m, 0, 8]) + SECRET for m in (*range(0xE0, 0xF0), 0xFE))
        thumbnail = b"\xff\xe0\0\x16" + content[6:18] + b"\2\1" + SECRET
        last_scan = content.rindex(b"\xff\xda")
        content = content[:2] + thumbnail + content[20:last_scan] + segments + content[last_scan:]
    if kind == "WEBP":
        content = b"RIFF" + (len(content) + 6).to_bytes(4, "little") + content[8:]
        content += b"PRIV\6\0\0\0" + SECRET
    return content + b"\0\0\0\x18ftypmp42" + SECRET + b"\xff\xd9"


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("JPEG", {}),
        ("JPEG", {"progressive": True, "restart_marker_blocks": 1}),
        ("JPEG", {"optimize": True, "subsampling": 0}),
        ("MPO", {"save_all": True, "append_images": [NOISE.rotate(180)]}),
        ("PNG", {}),
        ("PNG", {"save_all": True, "append_images": [NOISE.rotate(180)]}),
        ("WEBP", {}),
        ("WEBP", {"lossless": True}),
        ("WEBP", {"save_all": True, "append_images": [NOISE.rotate(180)]}),
        ("TIFF", {}),
        ("AVIF", {}),
        ("HEIF", {}),
    ],
)
def test_only_the_pixels_and_the_colour_profile_are_stored(kind, options):
    content = with_secrets(kind, **options)
    stored = prepare(content, "x").content
    image = Image.open(io.BytesIO(stored))
    assert SECRET not in stored
    assert not image.getexif() and getattr(image, "n_frames", 1) == 1
    assert image.info["icc_profile"] == PROFILE
    if kind != "HEIF":
        assert image.tobytes() == decode(content, "x").tobytes()
    assert without_metadata(content, "x") == without_metadata(stored, "x") == stored
    assert prepare(stored, "x").content == stored


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_a_clean_file_keeps_its_bytes_and_metadata_leaves_the_digest_alone(kind):
    clean = encoded(NOISE, kind, icc_profile=PROFILE)
    assert prepare(clean, "x").content == clean
    assert photo_digest(with_secrets(kind)) == photo_digest(clean)
    assert photo_digest(encoded(NOISE.rotate(180), kind)) != photo_digest(clean)


def test_an_image_past_the_limit_is_told_the_limit():
    with pytest.raises(DatasetFactoryError, match="over the limit of 178 megapixels"):
        prepare(png(16320, 12240, 8, b""), "x")


def test_links_are_followed_and_all_else_is_named(tmp_path, caplog):
    for name in ("photos/1.HEIC", "elsewhere/2.jpg", "photos/._1.jpg", "photos/3.cr2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"damaged")
    for name, target in {"linked": "elsewhere", "loop": ".", "gone.jpg": "nowhere"}.items():
        (tmp_path / "photos" / name).symlink_to(tmp_path / target)
    files = images_by_id(tmp_path / "photos")
    assert list(files) == ["1.HEIC", "linked/2.jpg"]
    assert all(name in caplog.text for name in ("._1.jpg", "3.cr2", "loop", "gone.jpg"))
    with pytest.raises(DatasetFactoryError, match=r"(?s)1.HEIC is not.*linked/2.jpg is not"):
        check_images(files)
