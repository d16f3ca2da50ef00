import io

from PIL import Image


def picture_as(image_format, colour="red"):
    Image.new("RGB", (4, 4), colour).save(content := io.BytesIO(), image_format)
    return content.getvalue()
