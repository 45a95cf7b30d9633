import struct
import subprocess
import sys
import zlib
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageFile, ImageOps

import evalregistry as er


def error(target, prediction):
    return er.evaluate("image_mae", target=target, prediction=prediction)["image_mae"]


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.TIF", "a.webp", "no extension"])
def test_lossless_formats(pair, save, name):
    image, _ = pair(9, 14, 3)
    save(name, image, lossless=True, format=None if "." in name else "PNG")
    assert error(name, image) == 0


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_png_keeps_sixteen_bits(pair, tmp_path, channels):
    image, _ = pair(9, 14, channels, dtype="uint16")
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(image))
    assert error(tmp_path / "a.png", image) == 0


@pytest.mark.parametrize("order", ["<", ">"])
@pytest.mark.parametrize("form", ["grey", "contig", "separate", "float"])
def test_a_tiff_keeps_its_depth(pair, tmp_path, form, order):
    channels = () if form in ("grey", "float") else (3,)
    image, _ = pair(9, 14, *channels, dtype="float32" if form == "float" else "uint16")
    options = {"photometric": "rgb", "planarconfig": form} if channels else {}
    stored = image.transpose(2, 0, 1) if form == "separate" else image
    tifffile.imwrite(tmp_path / "a.tif", stored, byteorder=order, **options)
    assert error(tmp_path / "a.tif", image) == 0


@pytest.mark.parametrize(
    ("mode", "name", "shown"),
    [("P", "a.png", "RGB"), ("P", "a.tif", "RGB"), ("CMYK", "a.tif", "RGB"), ("1", "a.png", "L")],
)
def test_palettes_inks_and_bits_are_read_as_they_look(pair, save, mode, name, shown):
    image = Image.fromarray(pair(9, 14, 3)[0]).convert(mode)
    assert error(save(name, image), np.asarray(image.convert(shown))) == 0
    assert error(image, name) == 0


def test_a_palettes_transparency_is_alpha(pair, save):
    image = Image.fromarray(pair(9, 14, 4)[0]).quantize()
    assert error(save("a.png", image), np.asarray(image.convert("RGBA"))) == 0


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(pair, save, orientation):
    stored, _ = pair(9, 14, 3)
    image = Image.fromarray(stored)
    image.getexif()[274] = orientation
    upright = np.asarray(ImageOps.exif_transpose(image))
    for name in ("a.png", "a.tif", "a.webp"):
        assert error(save(name, stored, exif=image.getexif(), lossless=True), upright) == 0
    tag = (274, "H", 1, orientation, True)
    tifffile.imwrite("deep.tif", stored * np.uint16(257), photometric="rgb", extratags=[tag])
    assert error("deep.tif", upright * np.uint16(257)) == 0


@pytest.mark.filterwarnings("ignore:it is empty or truncated")
@pytest.mark.parametrize("lenient", [False, True])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6])
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.bmp", "a.tif", "a.webp", "16.png", "16.tif"])
def test_a_truncated_file_is_refused(pair, save, monkeypatch, name, kept, lenient):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient)
    image, _ = pair(60, 60, 3, dtype="uint16" if "16" in name else "uint8")
    {"16.png": imagecodecs.imwrite, "16.tif": tifffile.imwrite}.get(name, save)(name, image)
    whole = Path(name).read_bytes()
    assert error(name, name) == 0
    Path(name).write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(er.InputError, match=f"Cannot read .*{name}"):
        error(name, image)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("size", [(9_000,) * 2, (12_000,) * 2, (2_000_000,) * 2, (1_000_001, 1)])
def test_the_pixel_limit_is_checked_before_decoding(save, size):
    png = bytearray(Path(save("a.png", np.zeros((1, 1), np.uint8))).read_bytes())
    png[16:24] = struct.pack(">II", *size)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    Path("a.png").write_bytes(png)
    with pytest.raises(er.InputError, match="limit of 80,000,000 pixels"):
        error("a.png", "a.png")


def test_other_files_are_refused(pair, save):
    first, second = map(Image.fromarray, pair(9, 9))
    with pytest.raises(er.InputError, match="several frames"):
        error(save("a.tif", first, save_all=True, append_images=[second]), first)
    Path("page.png").write_text("<html>" + "Not found. " * 9)
    with pytest.raises(er.InputError, match=r"page\.png: it is no PNG"):
        error("page.png", first)
    with pytest.raises(er.InputError, match=r"no file .*gone\.png\. Check the path"):
        error(["gone.png"], first)
    np.save("objects.npy", np.array([{}]))
    with pytest.raises(er.InputError, match=r"objects\.npy"):
        error("objects.npy", first)


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32", "uint32"])
def test_a_tiff_keeps_its_sign(tmp_path, dtype):
    image = np.linspace(np.iinfo(dtype).min, np.iinfo(dtype).max, 12).astype(dtype).reshape(3, 4)
    tifffile.imwrite(tmp_path / "a.tif", image, photometric="minisblack")
    assert error(tmp_path / "a.tif", image) == 0


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_tiff_in_which_zero_is_white(pair, tmp_path, dtype):
    image, _ = pair(9, 14, dtype=dtype)
    tifffile.imwrite(tmp_path / "a.tif", ~image, photometric="miniswhite")
    assert error(tmp_path / "a.tif", image) == 0


@pytest.mark.parametrize("compression", [None, "zlib", "lzw"])
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_truncated_deep_tiff(pair, tmp_path, dtype, compression):
    image, _ = pair(64, 64, dtype=dtype)
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, image, compression=compression, rowsperstrip=16)
    assert error(path, image) == 0
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(er.InputError, match="Cannot read"):
        error(path, image)


def test_a_pillow_image_that_cannot_be_loaded(pair, save):
    image, _ = pair(30, 30, 3)
    with Image.open(path := Path(save("a.png", image))) as closed:
        pass
    with pytest.raises(er.InputError, match="Cannot read target: "):
        error(closed, image)
    path.write_bytes(path.read_bytes()[:500])
    with Image.open(path) as truncated, pytest.raises(er.InputError, match="truncated"):
        error(truncated, image)


@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_one_transparent_colour_is_no_alpha(pair, save, mode):
    image = Image.fromarray(pair(9, 14, 3)[0]).convert(mode)
    assert error(save("a.png", image, transparency=image.getpixel((0, 0))), np.asarray(image)) == 0


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_a_palette_of_few_bits(pair, save, bits):
    image = Image.fromarray(pair(9, 14, 3)[0]).quantize(2**bits)
    assert error(save("a.png", image, bits=bits), np.asarray(image.convert("RGB"))) == 0


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


@pytest.mark.parametrize("place", [33, -12], ids=["before the pixels", "after them"])
@pytest.mark.parametrize("form", ["exif", "text", "xmp"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_pngs_orientation_wherever_it_stands(pair, tmp_path, dtype, form, place):
    image, _ = pair(9, 14, 3, dtype=dtype)
    exif = Image.Exif()
    exif[274] = 3
    profile = f"Raw profile type exif\0\nexif\n0\n{exif.tobytes().hex()}".encode()
    tag = {
        "exif": chunk(b"eXIf", exif.tobytes()[6:]),
        "text": chunk(b"tEXt", profile),
        "xmp": chunk(b"iTXt", b'XML:com.adobe.xmp\0\0\0\0\0<a tiff:Orientation="3"/>'),
    }[form]
    png = imagecodecs.png_encode(image)
    (tmp_path / "a.png").write_bytes(png[:place] + tag + png[place:])
    assert error(tmp_path / "a.png", image[::-1, ::-1]) == 0


@pytest.mark.parametrize("lost", [1, 40, 300])
def test_a_png_that_is_cut_off_says_so_even_if_it_lacks_only_its_orientation(pair, tmp_path, lost):
    image, _ = pair(9, 14, 3)
    exif = Image.Exif()
    exif[274] = 3
    whole = imagecodecs.png_encode(image)[:-12] + (tag := chunk(b"eXIf", exif.tobytes()[6:]))
    (tmp_path / "a.png").write_bytes(whole[: 1 - len(tag) - lost])
    with pytest.raises(er.InputError, match="it is truncated"):
        error(tmp_path / "a.png", image)


def test_damaged_exif_data_is_named(pair, tmp_path):
    png = imagecodecs.png_encode(image := pair(9, 14, 3)[0])
    (tmp_path / "a.png").write_bytes(png[:33] + chunk(b"eXIf", b"nonsense") + png[33:])
    with pytest.raises(er.InputError, match=r"a\.png: its EXIF data"):
        error(tmp_path / "a.png", image)


def test_gamma_and_a_faulty_colour_profile_change_nothing_and_print_nothing(pair, save):
    image, _ = pair(9, 14, 3)
    png = Path(save("a.png", image, icc_profile=b"x" * 200)).read_bytes()
    Path("b.png").write_bytes(png[:33] + chunk(b"gAMA", struct.pack(">I", 100_000)) + png[33:])
    assert error("b.png", image) == 0
    flags = "--target", "a.png", "--prediction", "b.png", "-m", "image_mae"
    command = [sys.executable, "-m", "evalregistry", "run", *flags]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_an_interlaced_grey_png_of_few_bits(tmp_path, bits):
    levels = np.random.default_rng(0).integers(0, 2**bits, (9, 14, 1), np.uint8)
    passes = [(0, 8, 0, 8), (0, 8, 4, 8), (4, 8, 0, 4), (0, 4, 2, 4), (2, 4, 0, 2), (0, 2, 1, 2)]
    lines = b"".join(
        b"\0" + np.packbits(np.unpackbits(row, axis=1)[:, -bits:]).tobytes()
        for top, down, left, across in [*passes, (1, 2, 0, 1)]
        for row in levels[top::down, left::across]
    )
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 14, 9, bits, 0, 0, 0, 1))
    chunks = header + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b"")
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)
    assert error(tmp_path / "a.png", levels * np.uint8(255 // (2**bits - 1))) == 0


def write_bands(path, image, photometric, planes="contig", **options):
    extra = image.shape[2] - (3 if photometric == "rgb" else 1)
    tifffile.imwrite(
        path,
        image.transpose(2, 0, 1) if planes == "separate" else image,
        photometric=photometric,
        planarconfig=planes,
        **{"extrasamples": ["unspecified"] * extra, **options},
    )
    return path


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize(
    ("photometric", "bands"),
    [("rgb", 4), ("rgb", 6), *(("minisblack", bands) for bands in (2, 3, 4, 13))],
)
def test_every_band_of_a_tiff_is_scored(pair, tmp_path, photometric, bands, planes, dtype):
    x, y = pair(9, 14, bands, dtype=dtype)
    a = write_bands(tmp_path / "a.tif", x, photometric, planes)
    b = write_bands(tmp_path / "b.tif", y, photometric, planes, compression="zlib", bigtiff=True)
    assert error(a, b) == pytest.approx(np.abs(x.astype(float) - y).mean())


def test_a_band_that_is_equal_on_both_sides_is_not_taken_for_alpha(tmp_path):
    x, y = (np.full((8, 8, 4), [red, 2, 3, 9], np.uint8) for red in (0, 12))
    a, b = write_bands(tmp_path / "a.tif", x, "rgb"), write_bands(tmp_path / "b.tif", y, "rgb")
    assert error(a, b) == error(x, b) == 12 / 4
    assert er.evaluate("image_mae(alpha=drop)", target=a, prediction=b).results[0].value == 12 / 3
    with Image.open(a) as opened, pytest.raises(er.InputError, match="bands that Pillow drops"):
        error(opened, b)


@pytest.mark.parametrize(("photometric", "channels"), [("minisblack", 2), ("rgb", 4)])
def test_alpha_in_a_plane_of_its_own_is_read(pair, tmp_path, photometric, channels):
    image, _ = pair(9, 14, channels)
    path = write_bands(tmp_path / "a.tif", image, photometric, "separate", extrasamples=[2])
    assert er.evaluate("image_mae(alpha=keep)", target=path, prediction=image).results[0].value == 0


def test_a_tiff_of_bands_is_refused_if_it_has_more_pages_or_is_cut_off(pair, tmp_path):
    image, _ = pair(30, 30, 5)
    path = write_bands(tmp_path / "a.tif", image, "minisblack")
    (tmp_path / "cut.tif").write_bytes(path.read_bytes()[:-500])
    with pytest.raises(er.InputError, match="Cannot read"):
        error(tmp_path / "cut.tif", path)
    write_bands(path, image, "minisblack", append=True)
    with pytest.raises(er.InputError, match="several frames or pages"):
        error(path, path)


def test_bands_that_the_decoder_would_turn_into_colours_are_refused(pair, tmp_path):
    path = write_bands(tmp_path / "a.tif", pair(16, 16, 4)[0], "minisblack", compression="jpeg")
    with pytest.raises(er.InputError, match="bands in a form that is not supported"):
        error(path, path)
