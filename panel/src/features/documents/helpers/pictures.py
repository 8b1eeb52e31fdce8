"""Photos and pages as JPEG images that every provider takes."""

import io
from pathlib import Path

from programs import Problem, kind_of, library, run

# Providers scale anything larger down again, or refuse it.
PHOTO_PIXELS = 2000
PAGE_PIXELS = 1600
QUALITY = 85
# A 200-megapixel camera's photo is no bomb. The sandbox's memory limit stops one that is.
MAX_PIXELS = 250_000_000
# A page at 600 dpi. A larger picture would not fit in memory with four bytes for each pixel.
MAX_WIDENED_PIXELS = 36_000_000


def scaled_down(path: Path) -> bytes:
    image_library, operations = library("PIL.Image"), library("PIL.ImageOps")
    vars(image_library)["MAX_IMAGE_PIXELS"] = MAX_PIXELS
    is_heic = kind_of(path) == "heic"
    if is_heic:
        run("heif-convert", path, "photo.jpg")
        # A file that holds several pictures gives numbered ones.
        path = min(Path().glob("photo*.jpg"), key=lambda photo: (len(photo.name), photo.name))
    # Left to choose, Pillow would hand PostScript to Ghostscript.
    image = image_library.open(path, formats=["JPEG", "PNG", "GIF", "WEBP", "TIFF", "BMP"])
    # Pillow would clip 16 bits to white, and shrink the other two by dropping pixels.
    if image.mode.startswith("I"):
        image = image.convert("I").point(lambda value: value * (1 / 256)).convert("L")
    elif image.mode == "1":
        image = image.convert("L")
    elif image.mode == "P" and image.width * image.height <= MAX_WIDENED_PIXELS:
        image = image.convert("RGBA")
    image.thumbnail((PHOTO_PIXELS, PHOTO_PIXELS))
    # heif-convert has turned the picture upright already.
    image = (image if is_heic else operations.exif_transpose(image)).convert("RGBA")
    flat = image_library.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    result = io.BytesIO()
    flat.save(result, "JPEG", quality=QUALITY)
    return result.getvalue()


def pages(pdf: Path, numbers: list[int]) -> bytes:
    """Each image follows its length, in four bytes."""
    images = (page(pdf, number) for number in numbers)
    return b"".join(len(image).to_bytes(4, "big") + image for image in images)


def page(pdf: Path, number: int) -> bytes:
    options = ["-jpeg", "-jpegopt", f"quality={QUALITY}", "-scale-to", str(PAGE_PIXELS)]
    try:
        return run("pdftoppm", *options, "-f", str(number), "-l", str(number), pdf).stdout
    except Problem as problem:
        if "Wrong page range" in str(problem):
            raise Problem(f"It has no page {number}. Ask for an earlier one.") from None
        raise
