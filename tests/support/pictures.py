"""Plain pictures, and a script for a vision model that tells them apart by their colour."""

import base64
import io

from PIL import Image

SHOWN = {"red": "A tractor ploughs a field.", "green": "A heron stands in a pond.", "blue": "A ferry leaves a harbour."}


def picture(colour, size=(400, 300), format_="PNG"):
    Image.new("RGB", size, colour).save(file := io.BytesIO(), format_)
    return file.getvalue()


def colour_of(address):
    pixel = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).getpixel((5, 5))
    return list(SHOWN)[pixel.index(max(pixel))]


def sent(call):
    return colour_of(call.user[0]["image_url"]["url"])


def seeing(server):
    """The options of a collection whose pictures this server describes."""
    server.script["picture"] = lambda call: SHOWN[sent(call)]
    return {"vision_model": "openai:eye", "base_url": server.options["base_url"]}
