"""Turns a member's file into the JPEGs that a model is shown. A file that will not convert raises ValueError."""

import io
import shutil
import subprocess
import tempfile

MAX_SIDE = 1280
MAX_PIXELS = 40_000_000
COMMAND_SECONDS = 30
# Containers only. A playlist could name other files or addresses, and FFmpeg would open them.
_CONFINED = ("-v", "error", "-protocol_whitelist", "file", "-format_whitelist", "mov,matroska,gif,avi")


def has_ffmpeg() -> bool:
    return bool(shutil.which("ffmpeg") and shutil.which("ffprobe"))


def to_jpeg(content: bytes) -> bytes:
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "WEBP", "GIF")) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise ValueError("the image is too large")
            image = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise ValueError("it is not an image") from None
    image.thumbnail((MAX_SIDE, MAX_SIDE))
    # Stickers are transparent, and their outlines are often black.
    flat, out = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image), io.BytesIO()
    flat.convert("RGB").save(out, "JPEG", quality=85)
    return out.getvalue()


def moments(seconds: float) -> list[float]:
    shares = (0.5,) if seconds < 1 else (1 / 3, 2 / 3) if seconds < 3 else (0.2, 0.5, 0.8)
    return [share * seconds for share in shares]


def video_frames(content: bytes) -> list[bytes]:
    with tempfile.NamedTemporaryFile() as video:
        video.write(content)
        video.flush()
        length = _run("ffprobe", *_CONFINED, "-show_entries", "format=duration", "-of", "csv=p=0", video.name).strip()

        def frame_at(moment: float) -> bytes:
            source = (*_CONFINED, "-max_pixels", str(MAX_PIXELS), "-ss", f"{moment:.3f}", "-i", video.name)
            return _run("ffmpeg", *source, "-frames:v", "1", "-c:v", "png", "-f", "image2pipe", "-")

        found = [frame for frame in map(frame_at, moments(0 if length == b"N/A" else float(length))) if frame]
        # A clip of one frame has none after its start.
        return [to_jpeg(frame) for frame in found or [frame_at(0)]]


def _run(*argv: str) -> bytes:
    try:
        return subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=COMMAND_SECONDS, check=True
        ).stdout
    except (subprocess.SubprocessError, OSError):
        raise ValueError("FFmpeg could not read it") from None
